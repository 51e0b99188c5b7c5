//go:build real

// Package gitea tests the inbox's links against a real Gitea.
package gitea

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/forges"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/terminal"
)

func TestReal(t *testing.T) {
	server := forges.Gitea(t)
	server.NewRepo(t, "api")
	if err := server.NewIssue("api", "An issue elsewhere", "In the other repository."); err != nil {
		t.Fatal(err)
	}
	verbs := terminal.Verbs()
	verbs["forge"] = server.Verb
	harness.Run(t, verbs, server.Setup, func(env *testscript.Env) error {
		env.Setenv("FORGE_URL", server.URL)
		return nil
	})
}
