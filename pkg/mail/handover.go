package mail

import (
	"fmt"
	"strings"

	"gitrig/pkg/git"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// Site is where a seat works on a ticket.
type Site struct {
	Clone  string
	Target string // the project's target branch
	// Continues is set when the branch already has work on it.
	Continues bool
	// Behind is set when that work may have been started before the ticket's prerequisites landed.
	Behind bool
	// StaleSubmodules is set when a submodule is still where the last ticket left it.
	StaleSubmodules bool
}

// StaleSubmodules keeps a seat from committing such a submodule, which would undo another's update of it.
const StaleSubmodules = "A submodule could not be moved to this ticket's commit. `git status` shows it as changed: leave it out of your commits."

// The most that a hand-over quotes, so that a long history does not cost a seat its context.
const (
	quotedNotes     = 8
	quotedNoteChars = 6000
)

// Handover tells the holder of a ticket all that it needs to do its job, with no other context.
// It carries the mail about this claim, which saves the seat a turn.
func Handover(t *ticket.Ticket, site Site, carried []Message) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s ticket %s: %s\n", verb(t), t.ID, t.Title)
	if t.Body != "" {
		fmt.Fprintf(&b, "\n%s\n", t.Body)
	}
	for _, link := range t.Links {
		fmt.Fprintf(&b, "\nSee %s\n", link)
	}
	if skipped := len(t.Notes) - quotedNotes; skipped > 0 {
		fmt.Fprintf(&b, "\n(`gitrig ticket show %s` has %s.)\n", t.ID, text.Count(skipped, "earlier note"))
	}
	for _, note := range t.Notes[max(0, len(t.Notes)-quotedNotes):] {
		fmt.Fprintf(&b, "\n%s:\n%s\n", Heading(note), text.Clip(note.Text, quotedNoteChars))
	}
	for _, m := range carried {
		fmt.Fprintf(&b, "\nMail from %s:\n%s\n", m.From, m.Text)
	}
	if site.StaleSubmodules {
		fmt.Fprintf(&b, "\n%s\n", StaleSubmodules)
	}
	fmt.Fprintf(&b, "\n%s\n", task(t, site))
	return b.String()
}

// Heading says who wrote a note, and why.
func Heading(note ticket.Note) string {
	switch note.Cause {
	case ticket.Rejected:
		return "Rejected by " + note.By
	case ticket.RedGate:
		return "The gate failed"
	case ticket.Conflict:
		return "It did not apply to the target"
	}
	return "Note from " + note.By
}

func verb(t *ticket.Ticket) string {
	switch {
	case t.State == ticket.Review:
		return "Review"
	case t.Returned == ticket.Conflict:
		return "Integrate"
	case t.Returned != "":
		return "Fix"
	}
	return "Build"
}

func task(t *ticket.Ticket, site Site) string {
	var job string
	switch {
	case t.State == ticket.Review && t.Commit == "" && t.Builder == "":
		job = fmt.Sprintf("%s is at origin/%s.", site.Clone, site.Target)
	case t.State == ticket.Review && t.Commit == "":
		job = fmt.Sprintf("%s says that this needs no commit:\n%s\n\nCheck that in %s, which is at origin/%s.", t.Builder, t.Closing, site.Clone, site.Target)
	case t.State == ticket.Review:
		job = fmt.Sprintf("%s is at %s's commit %s; `git diff origin/%s...HEAD` shows the change.", site.Clone, t.Builder, git.Short(t.Commit), site.Target)
	case t.Returned == ticket.Conflict:
		job = fmt.Sprintf("%s is on branch %s. Run `git rebase origin/%s` and resolve it, keeping what both sides meant.", site.Clone, t.Branch(), site.Target)
	case t.Returned == ticket.RedGate:
		job = fmt.Sprintf("%s is on branch %s. The gate ran on top of origin/%s, so rebase onto it, fix the failure and commit.", site.Clone, t.Branch(), site.Target)
	case site.Behind:
		job = fmt.Sprintf("%s is on branch %s, with the work so far (see `git status` and `git log`). It may lack what this ticket comes after, so first run `git rebase --autostash origin/%s`. Go on from there and commit.",
			site.Clone, t.Branch(), site.Target)
	case site.Continues:
		job = fmt.Sprintf("%s is on branch %s, for origin/%s, with the work so far (see `git status` and `git log`). Go on from there and commit.", site.Clone, t.Branch(), site.Target)
	default:
		job = fmt.Sprintf("%s is on branch %s, for origin/%s. Do the work there and commit it.", site.Clone, t.Branch(), site.Target)
	}
	return job + " " + finish(t.Summary)
}

func finish(t ticket.Summary) string {
	if t.State == ticket.Review {
		return fmt.Sprintf("Finish with `gitrig ticket approve %[1]s` or `gitrig ticket reject %[1]s \"what must change\"`, and end your turn.", t.ID)
	}
	return fmt.Sprintf("Finish with `gitrig ticket submit %[1]s`, or `gitrig ticket close %[1]s \"why\"` if it needs no commit, and end your turn.", t.ID)
}

// Reminder prompts a seat whose turn ended while it still holds the ticket.
func Reminder(t ticket.Summary) string {
	return fmt.Sprintf("You still hold ticket %[1]s (%[2]s). Go on from where you stopped. %[3]s If only the operator can unblock you, use `gitrig question ask %[1]s`.\n",
		t.ID, t.Title, finish(t))
}

// Reworded tells a seat that the request of its ticket has changed.
func Reworded(id string) string {
	return fmt.Sprintf("The request of ticket %[1]s has changed. Read it again with `gitrig ticket show %[1]s`, and go by that from now on.\n", id)
}

// Recall stops a seat that is still working on a ticket that was taken from it.
func Recall(t ticket.Summary) string {
	return fmt.Sprintf("Ticket %s is no longer yours: it is %s. Stop work on it and end your turn. The rig keeps what is in your clone.\n", t.ID, t.Where())
}

// Halt stops a seat whose turn has run into a ceiling.
func Halt(id, why string) string {
	return fmt.Sprintf("End your turn now, as %s. Leave your work as it is. You keep ticket %s, and will be woken to go on with it.\n", why, id)
}
