package landing

import (
	"os"
	"strings"
	"testing"

	"gitrig/pkg/git"
	"gitrig/pkg/ticket"
)

// Whatever a builder writes, git reads the rig's own trailers from the message, once each.
func FuzzWithTrailers(f *testing.F) {
	for _, seed := range []string{
		"", "fix: one line", "Subject\n\nCo-authored-by: A <a@example.com>\n", "Subject\r\n\r\nreviewed-BY : me\r\n", "Subject\n\n---\nnotes",
		"Subject\n\n# ------------------------ >8 ------------------------\ndiff", "Subject\n\nConflicts:\n\tfile", "Subject\n\nKey: value\n Gitrig-Ticket: other",
	} {
		f.Add(seed)
	}
	work := &ticket.Ticket{Approval: &ticket.Approval{By: "review-a"}}
	work.ID, work.Title = "k3f9xq", "Title"
	repo := git.Repo{Dir: f.TempDir(), Env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}}
	f.Fuzz(func(t *testing.T, message string) {
		message = withTrailers(strings.ReplaceAll(message, "\x00", ""), work) // no commit can hold one
		read, err := repo.Output(t.Context(), strings.NewReader(message), "interpret-trailers", "--parse", "--no-divider")
		read = "\n" + strings.ToLower(read)
		if err != nil || !strings.HasSuffix(read, "\ngitrig-ticket: k3f9xq\nreviewed-by: review-a\n") ||
			strings.Count(read, "\ngitrig-ticket:") != 1 || strings.Count(read, "\nreviewed-by:") != 1 {
			t.Errorf("git reads %q from %q (%v)", read, message, err)
		}
	})
}
