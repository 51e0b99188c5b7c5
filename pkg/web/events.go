package web

import (
	"cmp"
	"strings"

	"gitrig/pkg/journal"
)

// event is how a kind of journal entry is shown: the icon of its subject, with a mark for what happened.
type event struct{ Label, Icon, Mark, Tone string }

// The tones, as the style sheet names them.
const (
	good = "good"
	bad  = "bad"
	warn = "warn"
	info = "info"
	calm = "calm"
)

func eventOf(kind journal.Kind) event {
	// A kind from a newer gitrig still reads well enough.
	return cmp.Or(events[kind], event{words(string(kind)), "pulse", "dot", calm})
}

// words makes a heading of a kind's name.
func words(kind string) string {
	return strings.TrimSuffix(sentence(strings.NewReplacer(".", " ", "-", " ").Replace(kind)), ".")
}

var events = map[journal.Kind]event{
	"ticket.filed":          {"Filed", "ticket", "plus", calm},
	"ticket.edited":         {"Edited", "ticket", "pencil", calm},
	"ticket.linked":         {"Linked", "link", "plus", calm},
	"ticket.noted":          {"Note added", "note", "plus", calm},
	"ticket.claimed":        {"Claimed", "ticket", "down", info},
	"ticket.assigned":       {"Assigned", "ticket", "right", info},
	"ticket.told":           {"Taken up", "seat", "play", info},
	"ticket.handed-off":     {"Handed off", "seat", "right", info},
	"ticket.submitted":      {"Submitted", "eye", "up", info},
	"ticket.approved":       {"Approved", "eye", "check", good},
	"ticket.rejected":       {"Rejected", "eye", "cross", bad},
	"ticket.returned":       {"Sent back", "ticket", "left", bad},
	"ticket.gated":          {"Gated", "flask", "right", info},
	"ticket.paths-approved": {"Guarded paths approved", "lock", "check", good},
	"ticket.pull-request":   {"Pull request opened", "merge", "plus", info},
	"ticket.landed":         {"Landed", "merge", "check", good},
	"ticket.issue-closed":   {"Issue closed", "link", "check", good},
	"ticket.closed":         {"Closed", "ticket", "check", good},
	"ticket.parked":         {"Parked", "ticket", "pause", warn},
	"ticket.resumed":        {"Resumed", "ticket", "play", info},
	"ticket.cancelled":      {"Cancelled", "ticket", "cross", calm},
	"ticket.reopened":       {"Reopened", "ticket", "again", info},
	"ticket.reverted":       {"Reverted", "merge", "left", warn},
	"ticket.tokens":         {"Tokens totalled", "chart", "dot", calm},
	"wave.review":           {"Wave review filed", "eye", "plus", info},

	"gate.ran":        {"Gate ran", "flask", "play", info},
	"gate.flaked":     {"Gate flaked", "flask", "alert", warn},
	"target.red":      {"Target is red", "flask", "cross", bad},
	"target.green":    {"Target is green", "flask", "check", good},
	"suite.started":   {"Suite started", "pulse", "play", info},
	"suite.ended":     {"Suite ended", "pulse", "down", calm},
	"landing.pushing": {"Pushing", "merge", "up", info},
	"landing.retry":   {"Landing retried", "merge", "again", info},
	"slot.taken":      {"Landing slot taken", "lock", "down", info},
	"slot.released":   {"Landing slot released", "lock", "up", calm},

	"question.asked":       {"Question asked", "question", "plus", warn},
	"question.passed":      {"Question passed review", "question", "right", info},
	"question.failed":      {"Question failed review", "question", "cross", bad},
	"question.answered":    {"Question answered", "question", "check", good},
	"question.withdrawn":   {"Question withdrawn", "question", "left", calm},
	"inbox.deferred":       {"Deferred", "inbox", "pause", calm},
	"inbox.followed":       {"Following changed", "inbox", "pencil", calm},
	"inbox.action-started": {"Command started", "terminal", "play", info},
	"inbox.action-ended":   {"Command ended", "terminal", "dot", calm},
	"notice.raised":        {"Notice raised", "bell", "alert", warn},
	"notice.cleared":       {"Notice cleared", "bell", "check", good},
	"mail.sent":            {"Mail sent", "mail", "right", calm},
	"mail.delivered":       {"Mail delivered", "mail", "check", calm},
	"mail.dropped":         {"Mail dropped", "mail", "cross", bad},

	"environment.created":   {"Environment created", "box", "plus", info},
	"environment.updated":   {"Environment updated", "box", "pencil", info},
	"environment.published": {"Environment published", "box", "check", good},
	"environment.deleted":   {"Environment deleted", "box", "cross", bad},
	"environment.assigned":  {"Environment assigned", "box", "right", info},

	"rig.up":            {"Rig started", "power", "play", good},
	"rig.down":          {"Rig stopped", "power", "down", calm},
	"rig.installed":     {"Installed", "sliders", "check", good},
	"rig.restored":      {"Restored", "power", "again", warn},
	"rig.drained":       {"Drained", "power", "dot", calm},
	"backup.incomplete": {"Backup incomplete", "box", "alert", warn},
	"rig.retooled":      {"Retooled", "sliders", "again", info},
	"production.begun":  {"Production step begun", "globe", "play", info},
	"production.ran":    {"Production step ran", "globe", "dot", calm},
	"production.denied": {"Production step denied", "globe", "cross", bad},
	"foreman.hold":      {"Foreman holds work", "chart", "pause", warn},
	"foreman.go":        {"Foreman says go", "chart", "play", good},
	"hold.set":          {"Rig held", "power", "pause", warn},
	"hold.lifted":       {"Hold lifted", "power", "check", good},
	"account.retried":   {"Account retried", "chart", "again", info},
	"seat.halted":       {"Seat halted", "seat", "pause", warn},
	"seat.reminded":     {"Seat reminded", "bell", "right", calm},
	"seat.died":         {"Seat died", "seat", "cross", bad},
	"seat.fresh":        {"Fresh session", "seat", "again", info},
	"seat.drifted":      {"Agent or model changed", "seat", "pencil", warn},
	"seat.blank":        {"Session lost", "seat", "alert", warn},
	"seat.work-saved":   {"Work saved", "seat", "down", good},
}
