package attention

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gitrig/pkg/fault"
	"gitrig/pkg/forge"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/tracker"
)

// MaxLinks is the most links that are listed for one item.
const MaxLinks = 2000

// Link is an issue reference or a web address that an item mentions.
type Link struct {
	Label string // as it was written
	// URL is its web page, always http or https. It is empty for a reference that resolves to no forge.
	URL string
	// Why says why it has no preview, if it has none.
	Why string

	repo   forge.Repo
	number int
}

// Links lists the links in a text and in a ticket, each once. id may be empty.
func Links(l *ledger.Ledger, id, text string) ([]Link, error) {
	live, err := l.Live()
	if err != nil {
		return nil, err
	}
	texts, project := []string{text}, ""
	if id != "" {
		t, err := l.Ticket(id)
		if err != nil {
			return nil, err
		}
		texts, project = slices.Concat(texts, []string{t.Title, t.Body}, t.Links), t.Project
		for _, note := range t.Notes {
			texts = append(texts, note.Text)
		}
	}
	forges, err := forgesOf(live, project, strings.TrimSpace(os.Getenv(tracker.SiteVariable)))
	return forges.links(strings.Join(texts, "\n")), err
}

// Preview asks the link's forge about it, unless limits knows that to be over its rate limit.
func (link Link) Preview(ctx context.Context, l *ledger.Ledger, limits *forge.Limits) (forge.Issue, error) {
	if link.Why != "" {
		return forge.Issue{}, fault.Refused.Errorf("%s", link.Why)
	}
	live, err := l.Live()
	if err != nil {
		return forge.Issue{}, err
	}
	client := tracker.Connect(ctx, live, link.repo)
	client.Limits = limits
	return client.Issue(ctx, link.number)
}

// forges is where references lead. Agents write the links, so only the sites that the operator has named, and
// GitHub, are ever asked for a preview.
type forges struct {
	own   forge.Repo // what #12 means; it may lack any part
	kinds map[string]forge.Kind
}

func forgesOf(live *rig.Rig, project, override string) (forges, error) {
	f := forges{kinds: map[string]forge.Kind{forge.GitHubSite: forge.GitHub}}
	for _, name := range live.ProjectNames() {
		if repo, err := tracker.RepoOf(live, name); err == nil {
			f.kinds[repo.Site] = repo.Kind
		}
	}
	own, noForge := tracker.RepoOf(live, project)
	if f.own = own; override == "" {
		return f, nil
	}
	site, err := forge.ParseRepo(strings.TrimRight(override, "/")+"/owner/name", "")
	if err != nil || !strings.HasPrefix(strings.ToLower(override), "http") {
		return f, fault.Invalid.Errorf("%s is not a forge's address: write it like https://git.example.com", tracker.SiteVariable)
	}
	if _, settings, err := live.Project(project); noForge != nil && err == nil {
		// A repository on this machine is taken to be OWNER/NAME at the end of its path.
		f.own, _ = forge.ParseRepo(site.Site+"/"+strings.TrimPrefix(settings.Repo, "file://"), "")
	}
	f.own.Site, f.own.Kind = site.Site, cmp.Or(f.kinds[site.Site], site.Kind)
	f.kinds[site.Site] = f.own.Kind
	return f, nil
}

var (
	mention = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`((?i:https?)://[^\s\p{C}\p{Z}<>"` + "`" + `，。、）」]+)|(?:^|[^\w&/#.-])((?:(?:(\w[\w.-]*)/)?([\w.-]*\w))?#([1-9]\d{0,8}))\b`)
	})
	issuePage = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([^?#]+?)/(?:issues|pulls?)/([1-9]\d{0,8})(?:[/?#]|$)`)
	})
)

func (f forges) links(text string) []Link {
	var links []Link
	seen := map[string]bool{}
	for _, match := range mention().FindAllStringSubmatch(text, -1) {
		link, ok := f.address(match[1])
		if match[1] == "" {
			link, ok = f.reference(match[2], match[3], match[4], match[5]), true
		}
		if key := cmp.Or(link.URL, link.Label); ok && !seen[key] && len(links) < MaxLinks {
			seen[key], links = true, append(links, link)
		}
	}
	return links
}

func (f forges) reference(label, owner, name, number string) Link {
	link := Link{Label: label, repo: f.own}
	link.repo.Owner, link.repo.Name = cmp.Or(owner, f.own.Owner), cmp.Or(name, f.own.Name)
	link.number, _ = strconv.Atoi(number)
	if link.repo.Site == "" || link.repo.Owner == "" {
		link.Why = "the project names no forge: set `forge: {url: ...}` in gitrig.yaml, or " + tracker.SiteVariable
	} else {
		link.URL = link.repo.Page() + "/issues/" + number
	}
	return link
}

func (f forges) address(written string) (Link, bool) {
	// Punctuation after an address is the sentence's, and so is a bracket that the address did not open.
	open := strings.Count(written, "(") - strings.Count(written, ")")
	for ; written != ""; written = written[:len(written)-1] {
		if last := written[len(written)-1]; last == ')' && open < 0 {
			open++
		} else if strings.IndexByte(".,;:!?'*]", last) < 0 {
			break
		}
	}
	address, err := url.Parse(written)
	if err != nil || address.Host == "" {
		return Link{}, false
	}
	link := Link{Label: written, URL: address.String(), Why: "only issues and pull requests on the rig's own forges or on GitHub have a preview"}
	if page := issuePage().FindStringSubmatch(link.URL); page != nil {
		if repo, err := forge.ParseRepo(page[1], ""); err == nil && f.kinds[repo.Site] != "" {
			repo.Kind = f.kinds[repo.Site]
			link.repo, link.Why = repo, ""
			link.number, _ = strconv.Atoi(page[2])
		}
	}
	return link, true
}
