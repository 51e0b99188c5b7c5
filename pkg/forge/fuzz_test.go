package forge

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzParseRepo(f *testing.F) {
	for _, seed := range []string{"git@example.com:acme/shop.git", "https://user:word@example.com:443/git/acme/shop/", "ssh://git@[::1]:22/acme/shop", "//:/a/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		repo, err := ParseRepo(address, "")
		if err != nil {
			return
		}
		// The site is shown and linked to, so it must be a web address and hold no login.
		scheme, rest, _ := strings.Cut(repo.Site, "://")
		host, _, _ := strings.Cut(rest, "/")
		if scheme != "http" && scheme != "https" || strings.Contains(host, "@") || url.PathEscape(repo.Owner+repo.Name) != repo.Owner+repo.Name {
			t.Errorf("%q is read as %#v", address, repo)
		}
	})
}
