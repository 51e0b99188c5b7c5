package ticket

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// beadsLine holds what a ticket keeps of a line of `bd export`.
type beadsLine struct {
	Record       string    `json:"_type"`
	IssueType    string    `json:"issue_type"`
	Template     bool      `json:"is_template"`
	Pinned       bool      `json:"pinned"`
	DeferUntil   time.Time `json:"defer_until"`
	Status       string    `json:"status"`
	Description  string    `json:"description"`
	Design       string    `json:"design"`
	Acceptance   string    `json:"acceptance_criteria"`
	Notes        string    `json:"notes"`
	CloseReason  string    `json:"close_reason"`
	ExternalRef  string    `json:"external_ref"`
	Labels       []string  `json:"labels"`
	CreatedAt    time.Time `json:"created_at"`
	Dependencies []struct {
		On   string `json:"depends_on_id"`
		Type string `json:"type"`
	} `json:"dependencies"`
	Comments []struct {
		Author    string    `json:"author"`
		Text      string    `json:"text"`
		CreatedAt time.Time `json:"created_at"`
	} `json:"comments"`
}

func (l beadsLine) isBeads() bool {
	return l.Record != "" || l.IssueType != "" || l.Status != "" || l.Dependencies != nil
}

// otherRecord names a line that is not work, such as a memory.
func (l beadsLine) otherRecord() string {
	switch {
	case l.Record != "" && !strings.EqualFold(l.Record, "issue"):
		return strings.ToLower(l.Record) + " record"
	case l.Template:
		return "template"
	case strings.EqualFold(l.Status, "tombstone"):
		return "deleted issue"
	}
	return ""
}

func (l beadsLine) fill(item *Item, now time.Time) {
	item.created = l.CreatedAt
	var facts []string
	fact := func(name, value string) {
		if value != "" {
			facts = append(facts, name+": "+value)
		}
	}
	fact("Imported from Beads", item.Name)
	fact("Type", l.IssueType)
	fact("Labels", strings.Join(l.Labels, ", "))
	if strings.HasPrefix(l.ExternalRef, "https://") || strings.HasPrefix(l.ExternalRef, "http://") {
		item.Links = []string{l.ExternalRef}
	} else {
		fact("Reference", l.ExternalRef)
	}
	for _, dependency := range l.Dependencies {
		switch kind := strings.ToLower(dependency.Type); {
		case kind == "blocks" || kind == "":
			item.After = append(item.After, dependency.On)
		case kind == "parent-child" && item.parent == "":
			item.parent = dependency.On
			fact("Part of", dependency.On)
		case kind == "conditional-blocks" || kind == "waits-for":
			item.Parking = Parking{Kind: ForOutside, Reason: fmt.Sprintf("in Beads it has a %s dependency on %s, which gitrig cannot follow", kind, dependency.On)}
		default:
			fact(kind, dependency.On)
		}
	}
	section := func(heading, content string) string {
		if content == "" {
			return ""
		}
		return "## " + heading + "\n\n" + content
	}
	item.Body = paragraphs(item.Body, section("Design", l.Design), section("Acceptance criteria", l.Acceptance), section("Notes", l.Notes), strings.Join(facts, "\n"))
	if status := strings.ToLower(strings.TrimSpace(l.Status)); status == "closed" || status == "done" {
		item.Closing, item.Parking = cmp.Or(strings.TrimSpace(l.CloseReason), "closed in Beads"), Parking{}
	} else {
		item.Parking = cmp.Or(l.heldBack(status, len(item.After) > 0, now), item.Parking)
	}
	for _, comment := range l.Comments {
		// The suffix keeps an author from passing for the operator or a seat.
		item.Notes = append(item.Notes, Note{By: comment.Author + " (in Beads)", At: comment.CreatedAt, Text: comment.Text})
	}
}

// heldBack returns the parking of an unfinished issue that `bd ready` would not offer, even with nothing to block it.
func (l beadsLine) heldBack(status string, hasBlocker bool, now time.Time) Parking {
	switch kind := strings.ToLower(l.IssueType); {
	case l.DeferUntil.After(now):
		return deferred("it is", l.DeferUntil)
	case kind == "gate":
		return Parking{Kind: ForOutside, Reason: "in Beads it is a gate, which gitrig cannot follow: close it when its condition is met"}
	case slices.Contains([]string{"molecule", "merge-request", "rig", "agent", "role", "message"}, kind):
		return Parking{Kind: ForLater, Reason: fmt.Sprintf("its type in Beads is %q, which is not handed out as work", kind)}
	case l.Pinned:
		return Parking{Kind: ForLater, Reason: "it is pinned in Beads"}
	case status == "blocked" && hasBlocker, status == "deferred" && !l.DeferUntil.IsZero(),
		slices.Contains([]string{"", "open", "in_progress", "hooked"}, status):
		return Parking{}
	}
	return Parking{Kind: ForLater, Reason: fmt.Sprintf("its status in Beads is %q", status)}
}

func deferred(subject string, until time.Time) Parking {
	return Parking{Kind: ForLater, Until: until.UTC(), Reason: subject + " deferred in Beads until " + until.Format(time.DateOnly)}
}

// maxNesting is how many parents may stand above an issue.
const maxNesting = 32

// followParents turns parents into prerequisites: a parent comes after its children, and the children
// after whatever blocks the parent from outside. They also wait for a date that the parent waits for.
func (b Backlog) followParents() error {
	at := b.positions()
	ancestors := make([][]int, len(b.Items))
	for i, item := range b.Items {
		for up, ok := at[item.parent]; ok; up, ok = at[b.Items[up].parent] {
			if ancestors[i] = append(ancestors[i], up); len(ancestors[i]) > maxNesting {
				return b.Faultf(item.Line, "its parents form a cycle or nest more than %d deep: remove one", maxNesting)
			}
		}
	}
	implied := make([][]string, len(b.Items))
	for i, item := range b.Items {
		for depth, up := range ancestors[i] {
			if depth == 0 && !slices.Contains(item.After, item.parent) {
				implied[up] = append(implied[up], item.Name)
			}
			if until := b.Items[up].Parking.Until; !until.IsZero() && b.Items[i].Parking.Kind == "" {
				b.Items[i].Parking = deferred("it is part of "+b.Items[up].Name+", which is", until)
			}
			for _, blocker := range b.Items[up].After {
				if j, ok := at[blocker]; !ok || !slices.Contains(ancestors[j], up) {
					implied[i] = append(implied[i], blocker)
				}
			}
		}
		if len(implied[i]) > MaxLinks {
			return b.Faultf(item.Line, "with its parents' and children it has more than %d prerequisites: remove some", MaxLinks)
		}
	}
	for i := range b.Items {
		b.Items[i].After = append(b.Items[i].After, implied[i]...)
	}
	return nil
}
