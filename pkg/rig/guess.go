package rig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Guess is the row that a member of an OpenRig spec becomes.
type Guess struct {
	Seat
	// From is the word that the type was guessed from, and where it stood.
	From string
}

// GuessTable makes a row for every member of the spec in dir. One that cannot run is disabled, with the reason.
func GuessTable(dir string) []Guess {
	r := &Rig{Dir: dir, Settings: Settings{OpenRig: true}}
	s := r.open()
	defer s.Unlock()
	var guesses []Guess
	for _, m := range s.spec.Members() {
		a, _ := s.agent(dir, ".", m.AgentRef)
		a = cmp.Or(a, &agent{})
		preferred := a.Profiles[m.Profile].Preferences
		g := Guess{Seat: Seat{Name: m.Seat, Tier: Standard, Model: cmp.Or(m.Model, preferred.Model, a.Defaults.Model)}}
		g.Type, g.From = guessType([][2]string{{"role", m.Role}, {"id", m.ID}, {"profile", m.Profile}, {"agent", a.Name}, {"pod", m.Pod.ID}})
		runtime := strings.ToLower(cmp.Or(m.Runtime, preferred.Runtime, a.Defaults.Runtime))
		g.Provider = map[string]Provider{runtimeClaude: Claude, runtimeCodex: Codex, runtimeTerminal: Shell}[runtime]
		switch {
		case g.Provider == "":
			g.Provider, g.Disabled = NoProvider, fmt.Sprintf("gitrig cannot run the runtime %q", runtime)
		case (g.Provider == Shell) != (m.AgentRef == terminalAgent):
			g.Provider, g.Disabled = NoProvider, fmt.Sprintf("the runtime %s does not go with the agent %q", runtime, m.AgentRef)
		case !isModel(g.Model):
			g.Disabled = fmt.Sprintf("%q is not a model's name", g.Model)
		case g.Provider == Shell:
			g.Type, g.From = Other, "a terminal"
		default:
			if blocking := r.brief(s, g.Seat).blocking; len(blocking) > 0 {
				g.Disabled = blocking[0].String()
			}
		}
		guesses = append(guesses, g)
	}
	return guesses
}

// guessType goes by the first clue that has a telling word. Of several in one, the last names the job: a QA lead
// leads, and a lead reviewer reviews.
func guessType(clues [][2]string) (SeatType, string) {
	// A word that ends in a star stands for all that start with it.
	telling := map[SeatType]string{
		Integrator: "integrat* merge*",
		Reviewer:   "review* rev qa check* critic* audit* test* verif* challenger",
		Builder:    "build* impl* dev develop* coder coding programmer engineer* worker frontend backend fullstack",
		Planner:    "lead leader orch* plan planner planning pm manager coordinator architect advisor supervisor helm",
		Other:      "design* research* analyst synthes* writer docs operator ops specialist dogfood release data experience security",
	}
	for _, clue := range clues {
		words := strings.FieldsFunc(strings.ToLower(clue[1]), func(r rune) bool { return !unicode.IsLetter(r) })
		for _, word := range slices.Backward(words) {
			for kind, patterns := range telling {
				for pattern := range strings.FieldsSeq(patterns) {
					if stem, open := strings.CutSuffix(pattern, "*"); word == stem || open && strings.HasPrefix(word, stem) {
						return kind, fmt.Sprintf("%s %q", clue[0], clue[1])
					}
				}
			}
		}
	}
	return Other, "no telling word"
}
