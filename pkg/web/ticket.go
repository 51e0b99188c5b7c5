package web

import (
	"context"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gitrig/pkg/audit"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// How much of a ticket's story is shown.
const (
	maxTimeline = 300
	maxDiff     = 256 << 10
	maxLog      = 32 << 10
)

type ticketView struct {
	*ticket.Ticket
	Timeline []journal.Entry
	Earlier  int // entries that are left out
	Diff     diff
	// Gate is the last run that covered the ticket, and Log the end of its output.
	Gate   *landing.GateRun
	Log    string
	Tokens map[string]*float64
}

func (s *Server) ticket(r *request) error {
	view, err := s.state.View()
	if err != nil {
		return err
	}
	t, err := view.Ticket(r.PathValue("id"))
	if err != nil {
		return err
	}
	v := ticketView{Ticket: t, Earlier: max(0, len(t.Journal)-maxTimeline)}
	if v.Timeline, err = ledger.Collect(view.Entries(slices.Values(t.Journal[v.Earlier:])), 0); err != nil {
		return err
	}
	runs, err := landing.GateRuns(view, t)
	if err != nil {
		return err
	}
	if len(runs) > 0 {
		v.Gate = &runs[len(runs)-1]
		v.Log = text.Safe(ansi.Strip(landing.EndOfLog(v.Gate.Log, maxLog)))
	}
	v.Diff = s.diffOf(r.Context(), view, t)
	v.Tokens, err = withNumbers(s, r, func(numbers *audit.Store) (map[string]*float64, error) {
		return numbers.TicketTokens(r.Context(), t.ID)
	})
	return s.render(r, screen{Template: "ticket", Title: text.Line(t.Title), Section: "board", Trouble: err, Data: v})
}

type diff struct {
	Files   []*diffFile
	Cut     bool
	Trouble error
}

type diffFile struct {
	Name           string
	Added, Removed int
	Lines          []diffLine
}

type diffLine struct{ Class, Text string }

func (s *Server) diffOf(ctx context.Context, view ledger.View, t *ticket.Ticket) diff {
	live, err := s.state.Live()
	var patch string
	if err == nil {
		patch, err = landing.Diff(ctx, s.home, live, view, t)
	}
	return diff{Files: parsePatch(patch[:min(len(patch), maxDiff)]), Cut: len(patch) > maxDiff, Trouble: err}
}

func parsePatch(patch string) (files []*diffFile) {
	inHunk := false
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(text.Safe(line), "\n")
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			files, inHunk = append(files, &diffFile{Name: nameIn(names)}), false
			continue
		}
		if len(files) == 0 {
			continue
		}
		file, class := files[len(files)-1], ""
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk, class = true, "hunk"
		case inHunk && strings.HasPrefix(line, "+"):
			file.Added, class = file.Added+1, "added"
		case inHunk && strings.HasPrefix(line, "-"):
			file.Removed, class = file.Removed+1, "removed"
		case inHunk:
		case strings.HasPrefix(line, "rename to "):
			file.Name = strings.TrimPrefix(line, "rename to ")
			continue
		case strings.HasPrefix(line, "index "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			continue
		default:
			class = "about"
		}
		file.Lines = append(file.Lines, diffLine{class, line})
	}
	return files
}

// nameIn reads a header's two names. They are the same but for a/ and b/, which diff.noprefix leaves out,
// unless a later line gives the new one.
func nameIn(names string) string {
	old, name := names[:len(names)/2], strings.TrimSpace(names[len(names)/2:])
	if old == name {
		return name
	}
	return strings.Replace(name, "b/", "", 1)
}
