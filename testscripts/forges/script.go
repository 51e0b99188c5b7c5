package forges

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/forge"
	"gitrig/testscripts/harness"
)

// Merge merges a pull request as a person would, by "merge", "squash" or "rebase".
func (s Server) Merge(repo string, number string, method string) (err error) {
	path := fmt.Sprintf("/repos/%s/%s/pulls/%s/merge", Owner, repo, number)
	if s.Kind == forge.GitHub {
		_, err = s.Call(http.MethodPut, path, object{"merge_method": method})
		return err
	}
	// Gitea refuses until it has checked the branch for conflicts, which it does in the background.
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(200 * time.Millisecond) {
		if _, err = s.Call(http.MethodPost, path, object{"Do": method}); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// NewIssue opens an issue, making any of its labels that the repository lacks.
func (s Server) NewIssue(repo, title, body string, labels ...string) error {
	root := "/repos/" + Owner + "/" + repo
	issue := object{"title": title, "body": body, "labels": labels}
	if s.Kind != forge.GitHub && len(labels) > 0 {
		type label struct {
			ID   int
			Name string
		}
		var known []label
		if answer, err := s.Call(http.MethodGet, root+"/labels", nil); err != nil || json.Unmarshal(answer, &known) != nil {
			return fmt.Errorf("listing labels: %s: %w", answer, err)
		}
		ids := make([]int, len(labels))
		for i, name := range labels {
			var made label
			for _, l := range known {
				if l.Name == name {
					made = l
				}
			}
			if made.ID == 0 {
				if answer, err := s.Call(http.MethodPost, root+"/labels", object{"name": name, "color": "#cccccc"}); err != nil || json.Unmarshal(answer, &made) != nil {
					return fmt.Errorf("making a label: %s: %w", answer, err)
				}
			}
			ids[i] = made.ID
		}
		issue["labels"] = ids
	}
	_, err := s.Call(http.MethodPost, root+"/issues", issue)
	return err
}

// Setup gives a script a repository of its own at $FORGE_REPO, with git's credentials for it stored in the scratch HOME.
// It also sets $FORGE_KIND and $FORGE_TOKEN.
func (s Server) Setup(env *testscript.Env) error {
	name := filepath.Base(env.WorkDir)
	if _, err := s.Call(http.MethodPost, "/user/repos", object{"name": name, "auto_init": true, "private": true, "default_branch": "main"}); err != nil {
		return err
	}
	env.Setenv("FORGE_REPO", s.URL+"/"+Owner+"/"+name)
	env.Setenv("FORGE_KIND", string(s.Kind))
	env.Setenv("FORGE_TOKEN", s.Token)
	config, err := os.OpenFile(filepath.Join(env.Getenv("HOME"), ".gitconfig"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer config.Close()
	if _, err := config.WriteString("[credential]\n\thelper = store\n"); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(env.Getenv("HOME"), ".git-credentials"), []byte(strings.Replace(s.URL, "//", "//"+Owner+":"+s.Token+"@", 1)+"\n"), 0o600)
}

// Verb acts on the script's repository as a person at the forge would:
//
//	forge issue TITLE BODY [LABEL...]
//	forge merge NUMBER merge|squash|rebase
//	forge METHOD PATH [JSON]      any call below /repos/OWNER/NAME, whose answer becomes stdout
func (s Server) Verb(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: forge issue|merge|METHOD ...")
	}
	repo := filepath.Base(ts.Getenv("FORGE_REPO"))
	switch args[0] {
	case "issue":
		ts.Check(s.NewIssue(repo, args[1], args[2], args[3:]...))
	case "merge":
		ts.Check(s.Merge(repo, args[1], args[2]))
	default:
		var body any
		if len(args) > 2 {
			body = json.RawMessage(args[2])
		}
		answer, err := s.Call(args[0], "/repos/"+Owner+"/"+repo+args[1], body)
		ts.Check(err)
		_, _ = ts.Stdout().Write(answer)
	}
}
