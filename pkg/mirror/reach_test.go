package mirror

import (
	"strings"
	"testing"
)

// The target is a branch that the repository lists, with its own tip, and is the one in the settings if there is one.
func FuzzPickBranch(f *testing.F) {
	f.Add("ref: refs/heads/trunk\tHEAD\naaa\tHEAD\naaa\trefs/heads/trunk\nbbb\trefs/heads/main\n", "")
	f.Add("ref: refs/heads/gone\tHEAD\nbbb\trefs/heads/master\nccc\trefs/tags/main\n", "")
	f.Add("bbb\trefs/heads/main\n", "release")
	f.Fuzz(func(t *testing.T, heads, setting string) {
		var m Mirror
		m.Project.Branch = setting
		branch, tip := m.pickBranch(heads)
		if setting != "" && branch != setting || tip != "" && !strings.Contains(heads, tip+"\trefs/heads/"+branch) {
			t.Errorf("%q with the setting %q gives %q at %q", heads, setting, branch, tip)
		}
	})
}
