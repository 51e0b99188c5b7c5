package forge

import "testing"

func FuzzParseRepo(f *testing.F) {
	for _, seed := range []string{"git@example.com:acme/shop.git", "https://user:word@example.com:443/git/acme/shop/", "ssh://git@[::1]:22/acme/shop", "//:/a/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		repo, err := ParseRepo(address, "")
		if err != nil {
			return
		}
		if again, err := ParseRepo(repo.Page()+".git", ""); again != repo {
			t.Errorf("%q is %+v, whose page is %+v (%v)", address, repo, again, err)
		}
	})
}
