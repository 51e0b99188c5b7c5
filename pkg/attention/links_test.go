package attention

import (
	"strings"
	"testing"

	"gitrig/pkg/forge"
)

func TestLinks(t *testing.T) {
	const site = "https://git.example.com"
	f := forges{own: forge.Repo{Kind: forge.Gitea, Site: site, Owner: "acme", Name: "shop"}, kinds: map[string]forge.Kind{site: forge.Gitea}}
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
