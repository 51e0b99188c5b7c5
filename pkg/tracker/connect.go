// Package tracker joins a rig's projects to their forges: it finds each forge and its token, files issues as tickets,
// and closes those issues when the tickets land.
package tracker

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/forge"
	"gitrig/pkg/git"
	"gitrig/pkg/rig"
)

// RepoOf returns a project's repository on its forge. An empty name means the only project.
func RepoOf(live *rig.Rig, project string) (forge.Repo, error) {
	name, p, err := live.Project(project)
	if err != nil {
		return forge.Repo{}, err
	}
	repo, err := forge.ParseRepo(cmp.Or(p.Forge.URL, p.Repo), forge.Kind(p.Forge.Kind))
	if err != nil {
		return repo, fault.Invalid.Errorf("project %s: %w: give its web page as `forge: {url: ...}` in gitrig.yaml", name, err)
	}
	return repo, nil
}

// SiteVariable names the Gitea or Forgejo that the token in FJ_TOKEN is for, where the projects do not settle that.
const SiteVariable = "INBOX_FORGE_URL"

// Connect returns a client for a repository, with a token only if one is known to be for that origin:
// the variable that a project there names, the forge's usual variables, or what git has stored for it.
func Connect(ctx context.Context, live *rig.Rig, repo forge.Repo) forge.Client {
	origin := originOf(repo.Site)
	var variables, claimants []string
	for _, name := range live.ProjectNames() {
		other, err := RepoOf(live, name)
		named := live.Projects[name].Forge.TokenEnv
		switch {
		case err != nil:
		case named != "" && other == repo:
			variables = slices.Insert(variables, 0, named)
		case named != "" && originOf(other.Site) == origin:
			variables = append(variables, named)
		case named == "" && slices.Equal(other.TokenVariables(), repo.TokenVariables()):
			claimants = append(claimants, originOf(other.Site))
		}
	}
	if site := os.Getenv(SiteVariable); site != "" && repo.Kind != forge.GitHub {
		claimants = []string{originOf(site)}
	}
	// The usual variables do not say which site they are for, so they serve only where there is one to choose from.
	if repo.Site == forge.GitHubSite || slices.Equal(slices.Compact(claimants), []string{origin}) {
		variables = append(variables, repo.TokenVariables()...)
	}
	client := forge.Client{Repo: repo}
	for _, name := range variables {
		if client.Token = strings.TrimSpace(os.Getenv(name)); client.Token != "" {
			return client
		}
	}
	client.User, client.Token = storedCredential(ctx, repo)
	return client
}

func originOf(site string) string {
	address, err := url.Parse(strings.TrimSpace(site))
	if err != nil {
		return ""
	}
	return forge.Origin(address)
}

// storedCredential asks git's credential helpers, which answer by origin, and never a person.
func storedCredential(ctx context.Context, repo forge.Repo) (user, token string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	anywhere := git.Repo{Dir: "/", Env: []string{"GIT_ASKPASS=", "SSH_ASKPASS=", "GCM_INTERACTIVE=never"}}
	out, _ := anywhere.Output(ctx, strings.NewReader("url="+repo.Page()+".git\n\n"), "-c", "credential.interactive=false", "credential", "fill")
	for line := range strings.Lines(out) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "username":
			user = value
		case "password":
			token = value
		}
	}
	return user, token
}
