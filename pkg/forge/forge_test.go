package forge

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gitrig/pkg/fault"
)

func TestParseRepo(t *testing.T) {
	for address, want := range map[string]string{
		"git@github.com:acme/shop.git":           "https://api.github.com/repos/acme/shop",
		"ssh://git@ssh.github.com:443/acme/shop": "https://api.github.com/repos/acme/shop",
		"https://me@GitHub.com:443/acme/shop/":   "https://api.github.com/repos/acme/shop",
		"https://github.com.example.com/a/b":     "https://github.com.example.com/api/v1/repos/a/b",
		"ssh://git@example.com:2222/a/b.git":     "https://example.com/api/v1/repos/a/b",
		"http://example.com:3000/git/a/b":        "http://example.com:3000/git/api/v1/repos/a/b",
		"https://example.com/shop":               "",
		"https://example.com/a/..":               "",
		"/home/me/shop":                          "",
		"file:///srv/a/b":                        "",
	} {
		repo, err := ParseRepo(address, "")
		if (err == nil) != (want != "") || err == nil && repo.api() != want {
			t.Errorf("%s: got %s, %v; want %q", address, repo.api(), err, want)
		}
	}
}

func TestTokenStaysWithItsOrigin(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another origin was asked for %s", r.URL) }))
	defer other.Close()
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := strings.TrimPrefix(r.URL.Path, "/api/v1/repos/a/b"); {
		case path == "/issues/1":
			http.Redirect(w, r, other.URL, http.StatusMovedPermanently)
		case path == "/issues/2" || r.Method == http.MethodPost:
			http.Redirect(w, r, "/renamed", http.StatusMovedPermanently)
		case path == "/renamed":
			_, _ = w.Write([]byte(`{"title": "renamed"}`))
		case path == "/issues/3":
			w.Header().Set("X-RateLimit-Remaining", "0")
			http.Error(w, `{"message": "secret is over its limit"}`, http.StatusForbidden)
		default:
			if r.FormValue("page") == "1" {
				w.Header().Set("Link", "<"+other.URL+`?page=2>; rel="next"`)
			}
			_, _ = w.Write([]byte(`[{"number": ` + r.FormValue("page") + `}]`))
		}
	}))
	defer own.Close()
	c := Client{Repo: Repo{Kind: Gitea, Site: own.URL, Owner: "a", Name: "b"}, Token: "secret"}
	if _, err := c.Issue(t.Context(), 1); !fault.Is(err, fault.Refused) {
		t.Errorf("a redirect to another origin gave %v", err)
	}
	if issue, err := c.Issue(t.Context(), 2); issue.Title != "renamed" {
		t.Errorf("a redirect within the origin gave %v", err)
	}
	if err := c.Mark(t.Context(), "abc", "gate", Passed, ""); !fault.Is(err, fault.Refused) {
		t.Errorf("a redirected write gave %v", err)
	}
	if _, err := c.Issue(t.Context(), 3); !fault.Is(err, fault.NotYet) || strings.Contains(err.Error(), "secret") {
		t.Errorf("a rate limit gave %v", err)
	}
	if issues, err := c.Issues(t.Context(), nil); len(issues) != 2 {
		t.Errorf("two pages gave %v, %v", issues, err)
	}
}
