// Package forge reads and writes the issues and pull requests of a repository on GitHub, Gitea or Forgejo.
//
// The three answer the few calls that gitrig makes with the same JSON, so one client serves them. Their own libraries
// would compile patterns and fill tables at every start of the program.
package forge

import (
	"net/url"
	"strings"

	"gitrig/pkg/fault"
)

// Kind is a forge's software.
type Kind string

// The kinds of forge.
const (
	GitHub  Kind = "github"
	Gitea   Kind = "gitea"
	Forgejo Kind = "forgejo"
)

// GitHubSite is the one site whose kind its address tells.
const GitHubSite = "https://github.com"

// Repo is a repository on a forge.
type Repo struct {
	Kind Kind
	// Site is the forge's own address, such as https://example.com/git, with no slash at its end.
	Site        string
	Owner, Name string
}

// ParseRepo reads the address of a repository's page, or one that git clones it from. An SSH address is taken to have
// its pages on the same host, over HTTPS. Without a kind, any site but GitHub's is taken to be Gitea or Forgejo.
func ParseRepo(address string, kind Kind) (Repo, error) {
	if host, path, found := strings.Cut(address, ":"); found && !strings.Contains(host, "/") && !strings.HasPrefix(path, "//") {
		address = "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return Repo{}, fault.Invalid.Errorf("the repository's address names no forge")
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		u.Scheme, u.Host = "https", strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	parts := strings.Split(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
	n := len(parts)
	if n < 2 || !isName(parts[n-2]) || !isName(parts[n-1]) {
		return Repo{}, fault.Invalid.Errorf("the repository's address does not end in OWNER/NAME")
	}
	r := Repo{Kind: kind, Site: strings.Join(append([]string{Origin(u)}, parts[:n-2]...), "/"), Owner: parts[n-2], Name: parts[n-1]}
	if r.Site == "https://www.github.com" || r.Site == "https://ssh.github.com" {
		r.Site = GitHubSite
	}
	if r.Site == GitHubSite {
		r.Kind = GitHub
	} else if kind == "" {
		r.Kind = Gitea
	}
	return r, nil
}

func isName(s string) bool {
	return strings.Trim(s, ".") != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
}

// Origin is the scheme, host and port of an address, in one spelling.
func Origin(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual)
}

// String is OWNER/NAME.
func (r Repo) String() string { return r.Owner + "/" + r.Name }

// Page is the address of the repository's web page.
func (r Repo) Page() string { return r.Site + "/" + r.String() }

func (r Repo) api() string {
	root := r.Site + "/api/v1"
	if r.Site == GitHubSite {
		root = "https://api.github.com"
	} else if r.Kind == GitHub {
		root = r.Site + "/api/v3"
	}
	return root + "/repos/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name)
}

// TokenVariables lists the variables in which this forge's own tools look for a token.
func (r Repo) TokenVariables() []string {
	switch {
	case r.Site == GitHubSite:
		return []string{"GH_TOKEN", "GITHUB_TOKEN"}
	case r.Kind == GitHub:
		return []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
	}
	return []string{"FJ_TOKEN", "FORGEJO_TOKEN", "GITEA_TOKEN"}
}
