package ledger

import (
	"cmp"
	"fmt"
	"time"

	"gitrig/pkg/journal"
	"gitrig/pkg/ticket"
)

// Imported is what came of an import.
type Imported struct {
	Added int `json:"added"`
	// Done and Parked count among the added.
	Done   int `json:"done"`
	Parked int `json:"parked"`
	// Known were imported before, and are left as they are.
	Known int `json:"known"`
	// Tickets gives the ticket for each line's id.
	Tickets map[string]string `json:"tickets"`
	Remarks []string          `json:"-"`
}

// Import files a backlog as the operator, in one commit: all of it, or after an error none.
// project is for the items that name none.
func (l *Ledger) Import(b ticket.Backlog, project string) (Imported, error) {
	result := Imported{Tickets: map[string]string{}, Remarks: b.Remarks}
	order, err := b.FilingOrder()
	if err != nil {
		return result, err
	}
	err = l.Update(Operator, func(c *Change) error {
		if project != "" {
			if _, err := c.projectNamed(project); err != nil {
				return err
			}
		}
		for _, i := range order {
			item := b.Items[i]
			item.Project = cmp.Or(item.Project, project)
			t, added, err := c.fileItem(item, result.Tickets)
			if err != nil {
				return b.Faultf(item.Line, "%w", err)
			}
			result.Tickets[item.Name] = t.ID
			if !added {
				result.Known++
				if t.Title != item.Title {
					result.Remarks = append(result.Remarks, b.Faultf(item.Line, "skipped: its id %q was imported before as ticket %s, which has another title", item.Name, t.ID).Error())
				}
				continue
			}
			// Prerequisites are filed first, but the queue keeps the backlog's order.
			t.Created = c.Now.Add(time.Duration(i))
			result.Added++
			switch t.State {
			case ticket.Done:
				result.Done++
			case ticket.Parked:
				result.Parked++
			}
		}
		return nil
	})
	return result, err
}

func importKey(project, name string) string { return "import:" + project + ":" + name }

// fileItem files an item whose prerequisites in the same backlog are among filed.
func (c *Change) fileItem(item ticket.Item, filed map[string]string) (t *ticket.Ticket, added bool, err error) {
	draft := item.Draft
	if draft.Project, err = c.projectNamed(draft.Project); err != nil {
		return nil, false, err
	}
	draft.Key, draft.After = importKey(draft.Project, item.Name), nil
	for _, name := range item.After {
		id := filed[name]
		if id == "" {
			if id, err = c.knownAs(draft.Project, name); err != nil {
				return nil, false, err
			}
		}
		if id != "" {
			draft.After = append(draft.After, id)
		} else if item.Closing == "" {
			return nil, false, fmt.Errorf("it comes after %q, which is no line's id and no ticket's: add that line, or remove the dependency", name)
		}
	}
	if t, added, err = c.File(draft); !added {
		return t, false, err
	}
	t.Notes = item.Notes
	switch {
	case item.Closing != "":
		err = t.Close(ticket.Actor{Name: c.Actor.Name}, item.Closing)
		c.Save(t, journal.TicketClosed, item.Closing)
	case item.Parking.Kind != "":
		if err = c.Park(t, item.Parking.Kind, item.Parking.Reason); err == nil {
			t.Parking.Until = item.Parking.Until
		}
	}
	return t, true, err
}

// knownAs returns the id of the ticket that was imported under a name or has it as its whole id, or "".
func (c *Change) knownAs(project, name string) (string, error) {
	t, err := c.TicketWithKey(importKey(project, name))
	if t == nil && err == nil {
		t, err = c.lookUp(name)
	}
	if t == nil {
		return "", err
	}
	return t.ID, nil
}
