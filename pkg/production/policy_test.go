package production

import (
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
)

// The server reads the words that the rig sent, and permits just those that the policy spells out.
func FuzzPermit(f *testing.F) {
	for _, seed := range [][2]string{{"restart", "web"}, {"restart", "web\nworker"}, {"restart", "webx"}, {"logs", "--all"}, {"logs", "a'; b $(c)"}, {"drop", "all"}, {"", ""}} {
		f.Add(seed[0], seed[1])
	}
	policy := Policy{Operations: map[string]Operation{
		"restart": {Name: "restart", Allow: Helm, Args: []string{"web|worker"}},
		"logs":    {Name: "logs", Allow: Helm, Args: []string{"(?s).*"}},
		"drop":    {Name: "drop", Allow: Nobody, Args: []string{".*"}},
	}}
	f.Fuzz(func(t *testing.T, name, arg string) {
		sent := []string{name, arg}
		allowed := name == "restart" && (arg == "web" || arg == "worker") || name == "logs" && !strings.HasPrefix(arg, "-") && len(arg) <= maxArgument
		if _, err := policy.Permit(sent); allowed != (err == nil) {
			t.Errorf("%q: %v", sent, err)
		}
		if read, err := shellquote.Split(shellquote.Join(sent...)); allowed && !slices.Equal(read, sent) {
			t.Errorf("%q arrives as %q (%v)", sent, read, err)
		}
	})
}
