package tracker

import (
	"testing"

	"gitrig/pkg/forge"
	"gitrig/pkg/rig"
)

func TestATokenGoesOnlyToItsOwnOrigin(t *testing.T) {
	for name, value := range map[string]string{
		"HOME": t.TempDir(), "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1", "GH_TOKEN": "hub", "FJ_TOKEN": "usual", "OWN": "own",
	} {
		t.Setenv(name, value)
	}
	one, two := rig.Project{Repo: "git@one.example:a/b"}, rig.Project{Repo: "https://two.example/a/b"}
	named := two
	named.Forge.TokenEnv = "OWN"
	for i, c := range []struct {
		projects         map[string]rig.Project
		site, page, want string
	}{
		{map[string]rig.Project{"p": one}, "", "https://one.example/other/repo", "usual"},
		{map[string]rig.Project{"p": one}, "", "http://one.example/a/b", ""},
		{map[string]rig.Project{"p": one}, "", "https://one.example:8443/a/b", ""},
		{map[string]rig.Project{"p": one}, "", "https://github.com/a/b", "hub"},
		{map[string]rig.Project{"p": one}, "https://two.example", "https://one.example/a/b", ""},
		{map[string]rig.Project{"p": one, "q": two}, "", "https://one.example/a/b", ""},
		{map[string]rig.Project{"p": one, "q": two}, "https://two.example/", "https://two.example/a/b", "usual"},
		{map[string]rig.Project{"p": one, "q": named}, "", "https://one.example/a/b", "usual"},
		{map[string]rig.Project{"p": one, "q": named}, "", "https://two.example/a/b", "own"},
	} {
		t.Setenv(SiteVariable, c.site)
		repo, err := forge.ParseRepo(c.page, "")
		if got := Connect(t.Context(), &rig.Rig{Settings: rig.Settings{Projects: c.projects}}, repo).Token; err != nil || got != c.want {
			t.Errorf("case %d: %s gets %q (%v), want %q", i, c.page, got, err, c.want)
		}
	}
}
