package forges

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"gitrig/pkg/fault"
	"gitrig/pkg/forge"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/train"
)

func TestGitHub(t *testing.T) { everything(t, GitHub(t), 101) }

// everything holds a forge to the client's contract, and then runs the scripts against it.
// overPage is more issues than one of its pages holds.
func everything(t *testing.T, s Server, overPage int) {
	t.Run("issues", func(t *testing.T) { issuesContract(t, s, overPage) })
	t.Run("pulls", func(t *testing.T) { pullsContract(t, s) })
	t.Run("scripts", func(t *testing.T) {
		verbs := train.Verbs()
		verbs["forge"], verbs["throttle"] = s.Verb, s.Throttle
		harness.Run(t, verbs, s.Setup)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func issuesContract(t *testing.T, s Server, overPage int) {
	c, ctx := s.NewRepo(t, "issues"), t.Context()
	must(t, s.NewIssue(c.Name, "Both", "Line\r\n\x1b[31m", "bug", "ready"))
	must(t, s.NewIssue(c.Name, "One", "", "bug"))
	for i := range overPage - 2 {
		must(t, s.NewIssue(c.Name, fmt.Sprint("Plain ", i), ""))
	}
	for labels, want := range map[string]int{"": overPage, "bug": 2, "bug ready": 1, "misspelt": 0} {
		if issues, err := c.Issues(ctx, strings.Fields(labels)); err != nil || len(issues) != want || want > 0 && issues[0].Title != "Both" {
			t.Errorf("labels %q: %d issues (%v), want %d", labels, len(issues), err, want)
		}
	}
	must(t, c.Close(ctx, 1, "Landed."))
	must(t, c.Close(ctx, 1, "Landed."))
	if issue, err := c.Issue(ctx, 1); err != nil || issue.State != forge.Closed || issue.Author != Owner || issue.PullRequest || issue.URL != c.Page()+"/issues/1" {
		t.Errorf("a closed issue reads %+v, %v", issue, err)
	}
	if comments := s.Must(t, "GET", "/repos/"+c.String()+"/issues/1/comments", nil); strings.Count(string(comments), "Landed.") != 1 {
		t.Errorf("closing twice left %s", comments)
	}
	if _, err := c.Issue(ctx, 9999); !fault.Is(err, fault.NotFound) {
		t.Errorf("a missing issue gave %v", err)
	}
	for token, want := range map[string]fault.Kind{"": fault.NotFound, "wrong": fault.Refused} {
		if _, err := (forge.Client{Repo: c.Repo, Token: token}).Issue(ctx, 1); !fault.Is(err, want) {
			t.Errorf("token %q gave %v", token, err)
		}
	}
}

func pullsContract(t *testing.T, s Server) {
	c, ctx, dir := s.NewRepo(t, "pulls"), t.Context(), t.TempDir()
	scratch := train.Rig{Dir: dir, Env: harness.Environ(t, dir)}
	remote := strings.Replace(c.Page(), "//", "//"+Owner+":"+s.Token+"@", 1) + ".git"
	head, err := scratch.Sh(`git clone -q "$1" work; cd work; echo a >a; git add a; git commit -qm A; git push -q origin HEAD:refs/heads/topic; git rev-parse HEAD`, remote)
	must(t, err)
	must(t, c.Mark(ctx, head, "gate", forge.Passed, "passed"))
	first, err := c.Propose(ctx, forge.Proposal{Head: "topic", Base: "main", Title: "First"})
	must(t, err)
	again, err := c.Propose(ctx, forge.Proposal{Head: "topic", Base: "main", Title: "Second"})
	if err != nil || again.Number != first.Number || again.State != forge.Open || again.Head != head || again.MergeCommit != "" {
		t.Errorf("proposing again gave %+v (%v) after %+v", again, err, first)
	}
	if issues, err := c.Issues(ctx, nil); err != nil || len(issues) != 0 {
		t.Errorf("a pull request is listed as an issue: %v, %v", issues, err)
	}
	must(t, s.Merge(c.Name, strconv.Itoa(first.Number), "squash"))
	tip, err := scratch.Sh(`git -C work fetch -q; git -C work rev-parse origin/main`)
	must(t, err)
	if merged, err := c.Pull(ctx, first.Number); err != nil || merged.State != forge.Merged || merged.MergeCommit != tip {
		t.Errorf("a merged pull request reads %+v (%v), want %s", merged, err, tip)
	}
	if issue, err := c.Issue(ctx, first.Number); err != nil || issue.State != forge.Merged || issue.Title != "Second" || issue.URL != first.URL {
		t.Errorf("its preview reads %+v, %v", issue, err)
	}
}
