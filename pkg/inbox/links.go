package inbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/attention"
	"gitrig/pkg/forge"
)

// links lists an item's issue references and web links.
type links struct {
	list[attention.Link]
	found  outcome[[]attention.Link]
	ticket string
}

func (m *model) openLinks(about subject) tea.Cmd {
	s := &links{list: list[attention.Link]{key: func(l attention.Link) string { return l.Label }}, ticket: about.ticket}
	m.push(s)
	return s.found.ask(m, func() ([]attention.Link, error) { return attention.Links(m.ledger, about.ticket, about.text) }, func() tea.Cmd {
		s.set(s.found.value)
		return nil
	})
}

func (s *links) keys(m *model) []binding {
	var keys []binding
	if link, ok := s.selected(); ok {
		keys = []binding{keyPreview.runs(func() tea.Cmd {
			p := &preview{link: link, ticket: s.ticket}
			if m.push(p); m.previews[link.URL] != nil && m.previews[link.URL].err == nil {
				return nil
			}
			return p.load(m)
		}), browseKey(m, link)}
	}
	return slices.Concat(keys, m.copyKey(s.ticket), s.list.keys(), []binding{keyToLinks.as("").does(m.pop)})
}

func (s *links) draw(m *model, f *frame, r rect) {
	title := f.heading.of(dotted("Links", s.ticket))
	switch {
	case !s.found.ended:
		f.notice(r, title, "Reading…")
	case s.found.err != nil:
		f.notice(r, title, "The links cannot be listed.", s.found.err.Error())
	case len(s.rows) == 0:
		f.notice(r, title, "It has no issue references or web links.")
	default:
		s.list.draw(f, r, title, nil, func(link attention.Link) []cell {
			if strings.Contains(link.Label, "://") {
				return []cell{{text: link.URL, style: f.accent}}
			}
			where := cell{text: cmp.Or(link.URL, "no forge"), style: f.dim}
			if cached := m.previews[link.URL]; cached != nil && cached.ended && cached.err == nil {
				where = cell{text: cached.value.Title}
			}
			return []cell{{text: link.Label, style: f.accent, width: min(max(len(link.Label), 16), r.w/2)}, where}
		})
	}
}

// preview shows what a link's forge says of it.
type preview struct {
	pager
	link   attention.Link
	ticket string
}

func (p *preview) load(m *model) tea.Cmd {
	cached := &outcome[forge.Issue]{}
	m.previews[p.link.URL] = cached
	m.generation++
	return cached.ask(m, func() (forge.Issue, error) { return p.link.Preview(m.ctx, m.ledger, &m.limits) }, nil)
}

func (p *preview) keys(m *model) []binding {
	return slices.Concat([]binding{
		browseKey(m, p.link), keyReload.runs(func() tea.Cmd { return p.load(m) }), keyToLinks.does(m.pop),
	}, m.copyKey(p.ticket), p.pager.keys())
}

func (p *preview) draw(m *model, f *frame, r rect) {
	p.pager.draw(m, f, r, f.heading.of(p.link.Label), p.link.Label, func(d *document) {
		m.previews[p.link.URL].describe(d, func(issue forge.Issue) {
			kind, state := "issue", map[forge.State]style{forge.Open: d.good, forge.Closed: d.bad, forge.Merged: d.special}[issue.State]
			if issue.PullRequest {
				kind = "pull request"
			}
			d.text(d.strong, issue.Title)
			d.item(state.of(string(issue.State))+" ", d.dim, dotted(kind+" by "+issue.Author, strings.Join(issue.Labels, ", ")))
			d.gap()
			d.text(d.plain, cmp.Or(issue.Body, "It has no description."))
		})
		d.gap()
		d.verbatim("", d.dim, p.link.URL)
	})
}

// browseKey opens a link with $BROWSER, or else with the desktop's own opener.
func browseKey(m *model, link attention.Link) binding {
	return keyBrowse.runs(func() tea.Cmd {
		if link.URL == "" {
			return m.say(m.theme.bad, "✗ %s", link.Why)
		}
		opener := "xdg-open"
		if runtime.GOOS == "darwin" {
			opener = "open"
		}
		cmd := exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), link.URL)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a browser outlives this terminal, and must not draw on it
		m.say(m.theme.dim, "Opening %s", link.URL)
		return func() tea.Msg {
			err := cmd.Run()
			if err == nil {
				return nil
			}
			return then(func() tea.Cmd {
				return m.fail(fmt.Errorf("no browser opened %s (%w): set BROWSER to the program of one", link.URL, err))
			})
		}
	})
}
