package ticket

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
)

// The limits of a ticket.
const (
	MaxTitle        = 500     // characters
	MaxText         = 1 << 20 // bytes in a body, a note or a message
	MaxNotes        = 1000
	MaxNotesText    = 8 << 20 // bytes in all of a ticket's notes, which leaves its file room for every later move
	MaxLinks        = 1000    // prerequisites, and also web links
	MaxName         = 200     // bytes in a wave's name
	LowestPriority  = 4
	DefaultPriority = 2
)

// Draft is what someone writes to file a ticket.
type Draft struct {
	Title    string   `json:"title"`
	Body     string   `json:"body,omitempty"`
	Priority int      `json:"priority"`
	Tier     rig.Tier `json:"tier,omitempty"`
	Project  string   `json:"project,omitempty"`
	Wave     string   `json:"wave,omitempty"`
	After    []string `json:"after,omitempty"`
	Links    []string `json:"links,omitempty"`
	Key      string   `json:"key,omitempty"`
}

// Clean returns the draft in its stored form, or what is wrong with it.
func (d Draft) Clean() (Draft, error) {
	d.Title, d.Wave = strings.TrimSpace(d.Title), strings.TrimSpace(d.Wave)
	d.Tier = rig.Tier(strings.ToLower(string(d.Tier)))
	switch {
	case d.Title == "":
		return d, fault.Invalid.Errorf("the title is empty: say in a line what should change")
	case utf8.RuneCountInString(d.Title) > MaxTitle:
		return d, fault.Invalid.Errorf("the title has more than %d characters: move the detail to the body", MaxTitle)
	case strings.ContainsAny(d.Title, "\r\n"):
		return d, fault.Invalid.Errorf("the title has more than one line: move the rest to the body")
	case d.Priority < 0 || d.Priority > LowestPriority:
		return d, fault.Invalid.Errorf("priority %d is out of range: use 0 (first) to %d (last)", d.Priority, LowestPriority)
	case d.Tier != "" && !slices.Contains(rig.Tiers, d.Tier):
		return d, fault.Invalid.Errorf("%q is not a tier: use one of %v", d.Tier, rig.Tiers)
	case len(d.Wave) > MaxName || strings.ContainsAny(d.Wave, "\r\n"):
		return d, fault.Invalid.Errorf("the wave's name must be one line of at most %d bytes", MaxName)
	case len(d.After) > MaxLinks || len(d.Links) > MaxLinks:
		return d, fault.Invalid.Errorf("a ticket takes at most %d prerequisites and as many links: group them under other tickets", MaxLinks)
	}
	return d, cmp.Or(checkEncoding("the title", d.Title), checkEncoding("the body", d.Body), checkEncoding("the wave's name", d.Wave),
		checkEncoding("the key", d.Key), checkEncoding("the list of links", strings.Join(d.Links, "")))
}

// CheckText refuses a note, reason or message that is empty, too long, or would not be stored as written.
func CheckText(what, text string) error {
	if strings.TrimSpace(text) == "" {
		return fault.Invalid.Errorf("%s is empty: write what the reader needs to know", what)
	}
	return checkEncoding(what, text)
}

// TooLong refuses a text of more than MaxText.
func TooLong(what string) error {
	return fault.Invalid.Errorf("%s is over the limit of %d KiB: keep it in a file, and say where that is", what, MaxText>>10)
}

func checkEncoding(what, text string) error {
	switch {
	case len(text) > MaxText:
		return TooLong(what)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return fault.Invalid.Errorf("%s is not UTF-8 text: save it as UTF-8 and try again", what)
	}
	return nil
}
