package rig

import (
	"bytes"
	"testing"
)

func TestWhatLooksSecret(t *testing.T) {
	for variable, want := range map[[2]string]bool{
		{"API_KEY", "hunter22"}: true, {"PGPASSWORD", "hunter22"}: true, {"MYSQL_PWD", "hunter22"}: true, {"npm_config__authToken", "hunter22"}: true,
		{"DATABASE_URL", "postgres://me:hun#ter@db/shop"}: true, {"A_TOKEN", "${B}-hunter22"}: true,
		{"DATABASE_URL", "postgres://me@db:5432/shop"}: false, {"SSH_KEY", "~/.ssh/id_ed25519"}: false, {"API_KEY", "${MY_KEY}"}: false,
		{"MAX_OUTPUT_TOKENS", "128000"}: false, {"MONKEY", "capuchin"}: false, {"USE_TOKEN", "false"}: false,
	} {
		if got := looksSecret(variable[0], variable[1]); got != want {
			t.Errorf("%s=%s looks secret: %t", variable[0], variable[1], got)
		}
	}
}

func TestARepositoryHoldsNoLogin(t *testing.T) {
	for repo, refused := range map[string]bool{
		"https://me:hunter2@example.com/a.git": true, "https://me:100%sure@example.com/a.git": true,
		"https://0123456789abcdef0123456789abcdef01234567@example.com/a.git": true,
		"https://me@example.com:8443/a.git":                                  false, "ssh://git@example.com:22/a@b.git": false, "git@example.com:me/a.git": false,
	} {
		if problem := RepoProblem(repo); (problem != "") != refused {
			t.Errorf("%s has the problem %q", repo, problem)
		}
	}
}

// Wherever a file is cut short, as a slip of the editor leaves it, no secret that is whole gets through.
func TestNoSecretOutlivesABrokenFile(t *testing.T) {
	for file, whole := range map[string]string{
		SeatsFile: `{"seats": [{"env": {"A": "b", "API_KEY": "hunter 22"}}, {"env": {"DB_PASSWORD":"hunter 22"}}]}`,
		SpecFile:  "pods: [{env: {API_KEY: 'hunter 22', A: b}}]\nenv:\n  DB_PASSWORD: \"hunter 22\"\n",
	} {
		for end := range len(whole) + 1 {
			if content, _ := WithoutSecrets(file, []byte(whole[:end])); bytes.Contains(content, []byte("hunter")) {
				t.Errorf("%q becomes %q", whole[:end], content)
			}
		}
	}
}
