package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/ticket"
)

const ticketsDir = "tickets"

// ticketPath fans out on two characters, which keeps each directory near 100 entries at 100,000 tickets.
func ticketPath(id string) string {
	return ticketsDir + "/" + id[:1] + "/" + id[1:2] + "/" + id + ".json"
}

// loadedTicket is a ticket that a change has read.
type loadedTicket struct {
	*ticket.Ticket
	saved  ticket.State // its state when it was last saved
	edited bool
}

// Ticket returns the ticket with this id, or with an id that only it starts with, in any letter case.
func (v View) Ticket(idOrPrefix string) (*ticket.Ticket, error) {
	id, err := v.complete(strings.ToLower(strings.TrimSpace(idOrPrefix)))
	if err != nil {
		return nil, err
	}
	t, err := v.lookUp(id)
	if t == nil && err == nil {
		err = fault.NotFound.Errorf("no ticket %q: `gitrig ticket list --all` shows the ids", idOrPrefix)
	}
	return t, err
}

// lookUp returns nil for an id that no ticket has.
func (v View) lookUp(id string) (*ticket.Ticket, error) {
	if loaded, ok := v.loaded[id]; ok {
		return loaded.Ticket, nil
	}
	if len(id) != ticket.IDLength || !ticket.IsIDPrefix(id) {
		return nil, nil
	}
	data, err := v.Read(ticketPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	t, err := decodeTicket(ticketPath(id), data)
	if err == nil && v.loaded != nil {
		v.loaded[id] = &loadedTicket{Ticket: t, saved: t.State}
	}
	return t, err
}

func decodeTicket(file string, data []byte) (*ticket.Ticket, error) {
	t := &ticket.Ticket{}
	err := json.Unmarshal(data, t)
	if err = cmp.Or(err, t.Check(strings.TrimSuffix(path.Base(file), ".json"))); err != nil {
		return nil, damaged(file, err)
	}
	return t, nil
}

// complete returns the one id that starts with prefix, or the prefix itself if there is none.
func (v View) complete(prefix string) (string, error) {
	if len(prefix) == ticket.IDLength || !ticket.IsIDPrefix(prefix) {
		return prefix, nil
	}
	top := ticketsDir + "/" + prefix[:1]
	shards := []string{prefix[1:min(2, len(prefix))]}
	if len(prefix) == 1 {
		var err error
		if shards, err = v.List(top); err != nil {
			return "", err
		}
	}
	var matches []string
	for _, shard := range shards {
		names, err := v.List(top + "/" + shard)
		if err != nil {
			return "", err
		}
		for _, name := range names {
			if strings.HasPrefix(name, prefix) {
				matches = append(matches, strings.TrimSuffix(name, ".json"))
			}
		}
		if len(matches) > 1 {
			return "", fault.Invalid.Errorf("%q starts more than one id (%s): type more of it", prefix, strings.Join(matches[:min(5, len(matches))], ", "))
		}
	}
	if len(matches) == 0 {
		return prefix, nil
	}
	return matches[0], nil
}

// TicketWithKey returns the ticket that was filed under key, or nil.
func (v View) TicketWithKey(key string) (*ticket.Ticket, error) {
	_, t, err := v.place(key)
	return t, err
}

// place returns the ticket that has the key, or else a free id for one.
func (v View) place(key string) (id string, existing *ticket.Ticket, err error) {
	for attempt := 0; ; attempt++ {
		id = ticket.NewID(key, attempt)
		if existing, err = v.lookUp(id); existing == nil || key != "" && existing.Key == key {
			return id, existing, err
		}
	}
}
