package web

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	// This is html/template without calls of methods, for whose sake the linker would keep every method of the program.
	template "github.com/DataDog/datadog-agent/pkg/template/html"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"gitrig/pkg/attention"
	"gitrig/pkg/audit"
	"gitrig/pkg/clock"
	"gitrig/pkg/environment"
	"gitrig/pkg/git"
	"gitrig/pkg/landing"
	"gitrig/pkg/question"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

//go:embed templates static
var assets embed.FS

// functions is all that a template can call.
func functions() template.FuncMap {
	return template.FuncMap{
		"stamp": stamp, "line": text.Line, "safe": text.Safe, "prose": prose, "markdown": markdown, "icon": icon,
		"short": git.Short, "count": text.Count, "format": audit.Format, "event": eventOf, "reveal": question.Reveal, "join": strings.Join,
		"words": words, "stalled": seat.TickStatus.Stalled, "tickAge": func(t seat.TickStatus) string { return text.Age(t.Age()) },
		"has": slices.Contains[[]string], "never": time.Time.IsZero, "answerable": attention.Item.Answerable,
		"doing": landing.Status.Doing, "where": ticket.Summary.Where, "outcome": (*landing.GateRun).Outcome, "field": editor.field, "usersOf": settingsView.usersOf,
	}
}

// pages holds each template under templates/, joined with the layout and the parts that they share.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions()).ParseFS(assets, "templates/shared/*.html"))
	parsed := map[string]*template.Template{}
	names, _ := fs.Glob(assets, "templates/*.html")
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(assets, name))
	}
	return parsed
})

// screen is what the layout shows around a template's own data.
type screen struct {
	Template, Title, Section string
	// Trouble is why what the user asked for was not done. It also sets the status.
	Trouble error
	Data    any

	Rig, User, Done string
	IsOperator      bool
}

// confirmations holds what a redirect may say has been done. An address can carry only their keys.
var confirmations = map[string]string{
	"answered":  "Your answer is recorded, and the ticket goes on.",
	"drafted":   "Saved as a draft. Publish it to give it to a seat.",
	"published": "Saved and published. Seats can now be given it.",
	"deleted":   "The environment is deleted.",
	"assigned":  "The seat's environment is saved.",
	"installed": "Installed.",
}

func (s *Server) render(r *request, p screen) error {
	p.Rig, p.User, p.IsOperator, p.Done = s.home.Name, r.grant.User, r.isOperator(), confirmations[r.URL.Query().Get("done")]
	var out bytes.Buffer
	if err := pages()[p.Template].Execute(&out, p); err != nil {
		return err
	}
	r.reply.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.reply.WriteHeader(statusOf(p.Trouble))
	_, _ = out.WriteTo(r.reply) // a browser that has gone needs no answer
	return nil
}

func (s *Server) fail(r *request, err error) {
	if isForPrograms(r.Request) {
		_ = writeJSON(r.reply, statusOf(err), apiError{Error: err.Error(), Problems: environment.ProblemsOf(err)})
	} else if s.render(r, screen{Template: "error", Title: http.StatusText(statusOf(err)), Trouble: err}) != nil {
		http.Error(r.reply, err.Error(), statusOf(err))
	}
}

func serveStatic(r *request) error {
	http.ServeFileFS(r.reply, r.Request, assets, path.Join("static", path.Base(r.PathValue("file"))))
	return nil
}

func icon(name string) template.HTML {
	return template.HTML(`<svg class="icon" aria-hidden="true"><use href="#i-` + template.HTMLEscapeString(name) + `"/></svg>`)
}

func ago(t time.Time) string {
	if age := clock.Now().Sub(t); age >= 2*time.Minute {
		return text.Age(age) + " ago"
	}
	return "just now"
}

// stamp writes a time as its age, with the time itself on hover.
func stamp(t time.Time) template.HTML {
	if t.IsZero() {
		return "–"
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`, t.UTC().Format(time.RFC3339), t.Local().Format("Mon 2 Jan 2006 15:04:05 MST"), ago(t)))
}

// sentence makes one of an error's message.
func sentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(message[size:], ".") + "."
}

// prose shows a message as text, with what stands between backquotes as code.
func prose(message string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(text.Safe(message)), "`")
	for i := 1; i < len(parts); i += 2 {
		if i == len(parts)-1 {
			parts[i] = "`" + parts[i]
		} else {
			parts[i] = "<code>" + parts[i] + "</code>"
		}
	}
	return template.HTML(strings.Join(parts, ""))
}

// markdownWithoutHTML has no parser for HTML, so that a tag is shown as it was typed instead of being dropped.
var markdownWithoutHTML = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
			parser.NewParagraphParser())...),
		parser.WithInlineParsers(inOrder(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
	)))
})

func inOrder(parsers ...any) (ranked []util.PrioritizedValue) {
	for i, p := range parsers {
		ranked = append(ranked, util.Prioritized(p, i))
	}
	return ranked
}

// maxMarkdown is the most that is parsed, since some text takes time that grows with its square. More is shown plain.
const maxMarkdown = 16 << 10

func markdown(source string) template.HTML {
	source = text.Safe(source)
	var out strings.Builder
	if len(source) > maxMarkdown || markdownWithoutHTML().Convert([]byte(source), &out) != nil {
		return template.HTML("<pre>" + template.HTMLEscapeString(source) + "</pre>")
	}
	return template.HTML(out.String())
}
