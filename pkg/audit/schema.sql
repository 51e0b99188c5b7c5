-- METRICS, format 1. Later formats are steps on top of this one, listed in store.go.
-- Times are Unix milliseconds, and lengths of time are in seconds unless a comment says otherwise.

-- Each observation is added to one row of every grain: five minutes, an hour, a day and a week.
-- Rolling up is therefore deleting the old rows of the finer grains. No row means that nothing was observed.
-- Names that start with an underscore are the auditor's own, listed in builtin.go.
CREATE TABLE samples (
    grain  INTEGER NOT NULL,
    start  INTEGER NOT NULL,
    name   TEXT    NOT NULL,
    label  TEXT    NOT NULL,
    count  INTEGER NOT NULL,
    sum    REAL    NOT NULL,
    spread BLOB, -- for numbers with percentiles: each value as a little-endian float64, sorted
    UNIQUE (grain, start, name, label)
) STRICT;

-- The levels as the last pass found them, each with the time at which it was read.
CREATE TABLE levels (
    name  TEXT    NOT NULL,
    label TEXT    NOT NULL,
    value REAL    NOT NULL,
    at    INTEGER NOT NULL,
    PRIMARY KEY (name, label)
) STRICT, WITHOUT ROWID;

-- How far the passes have come, as JSON. It moves in the same transaction as the samples.
CREATE TABLE progress (
    id    INTEGER PRIMARY KEY CHECK (id = 1),
    state TEXT NOT NULL
) STRICT;

-- Each ticket's way so far, as JSON.
CREATE TABLE tickets (
    id  TEXT PRIMARY KEY,
    way TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Which ticket a seat held, and when. until is null while it still does.
CREATE TABLE holdings (
    seat   TEXT    NOT NULL,
    since  INTEGER NOT NULL,
    ticket TEXT    NOT NULL,
    until  INTEGER,
    PRIMARY KEY (seat, since, ticket)
) STRICT, WITHOUT ROWID;

-- How much has been read of each transcript that may still grow.
CREATE TABLE transcripts (
    seat    TEXT    NOT NULL,
    path    TEXT    NOT NULL,
    changed INTEGER NOT NULL,
    offset  INTEGER NOT NULL,
    turn    TEXT    NOT NULL,
    total   INTEGER NOT NULL,
    PRIMARY KEY (seat, path)
) STRICT, WITHOUT ROWID;

-- The responses that have been counted, each at its largest. For a seat that reports a running total,
-- id is "launch/" and the time of its launch, and tokens is the last total.
CREATE TABLE responses (
    seat   TEXT    NOT NULL,
    id     TEXT    NOT NULL,
    at     INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (seat, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX responses_by_time ON responses (at);
