package attention

import (
	"net/url"
	"strings"
	"testing"

	"gitrig/pkg/forge"
)

const site = "https://git.example.com"

func oneForge() forges {
	return forges{own: forge.Repo{Kind: forge.Gitea, Site: site, Owner: "acme", Name: "shop"}, kinds: map[string]forge.Kind{site: forge.Gitea}}
}

func FuzzLinks(f *testing.F) {
	f.Add("#12, other/lib.js#4 [a](" + site + "/a/b/pulls/7) HTTP://example.com/a_(b)).")
	f.Fuzz(func(t *testing.T, text string) {
		for _, link := range oneForge().links(text) {
			address, err := url.Parse(link.URL)
			if err != nil || address.Scheme != "http" && address.Scheme != "https" || !strings.Contains(text, link.Label) {
				t.Errorf("%q gave %+v", text, link)
			}
			if link.Why == "" && (link.repo.Site != site || link.number <= 0) {
				t.Errorf("%q would have %+v asked for a preview", text, link)
			}
		}
	})
}

func TestLinks(t *testing.T) {
	f := oneForge()
	// A star marks a link that has a preview.
	for text, want := range map[string]string{
		"#12, (api#3) and other/lib.js#4.":                                                       "*SITE/acme/shop/issues/12 *SITE/acme/api/issues/3 *SITE/other/lib.js/issues/4",
		"#1 #2\n#1 shop#2 SITE/acme/shop/issues/2":                                               "*SITE/acme/shop/issues/1 *SITE/acme/shop/issues/2",
		"&#12; #0 #12ab #1234567890 a/b/c#1 ../..#1 ## title":                                    "",
		"[a](https://example.com/a_(b)), https://example.com/x#12.":                              "https://example.com/a_(b) https://example.com/x#12",
		"SITE/a/b/pulls/7/files?x=1 SITE/a/b/wiki":                                               "*SITE/a/b/pulls/7/files?x=1 SITE/a/b/wiki",
		"SITE.other.example/a/b/issues/1 SITE@other.example/a/b/issues/1 SITE:8443/a/b/issues/1": "SITE.other.example/a/b/issues/1 SITE@other.example/a/b/issues/1 SITE:8443/a/b/issues/1",
		"file:///tmp/x ftp://example.com http:// https://example.com/\x1b[2J":                    "https://example.com/",
	} {
		var got []string
		for _, link := range f.links(strings.ReplaceAll(text, "SITE", site)) {
			if link.Why == "" {
				link.URL = "*" + link.URL
			}
			got = append(got, strings.ReplaceAll(link.URL, site, "SITE"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}
