package rig

import (
	"cmp"
	"fmt"
	"strings"
)

// Slug makes a name that IsName accepts out of any text, such as a directory's name. It has no dots.
func Slug(s, fallback string) string {
	words := strings.FieldsFunc(s, func(r rune) bool { return !isAlphanumeric(r) && r != '_' && r != '-' })
	slug := strings.TrimLeft(strings.Join(words, "-"), "-_")
	return cmp.Or(slug[:min(len(slug), MaxNameLength)], fallback)
}

func seatNameOf(pod, member string) string {
	if name := pod + "-" + member; isSeatName(name) {
		return name
	}
	const part = MaxNameLength/2 - 4
	return fmt.Sprintf("%.*s-%.*s", part, Slug(pod, "pod"), part, Slug(member, "seat"))
}

// unusedName takes name, or else the first of name-2, name-3 and so on that is free in any letter case.
func unusedName(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[strings.ToLower(free)]; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	taken[strings.ToLower(free)] = true
	return free
}
