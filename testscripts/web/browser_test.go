//go:build real

package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gitrig/pkg/files"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/history"
)

// browser is Chromium, signed in to a site's page.
type browser struct {
	*site
	ctx context.Context
}

// watchdog records whatever the content policy blocks and whatever a script throws.
const watchdog = `window.faults = [];
	addEventListener("securitypolicyviolation", (e) => faults.push(e.violatedDirective + " " + e.blockedURI));
	addEventListener("error", (e) => faults.push(e.message ?? e.target.outerHTML), true);`

func (s *site) browse() browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(must(exec.LookPath("chromium"))), chromedp.Env(s.env...),
		chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(harness.Patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "no-proxy-server"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*harness.Patience)
	ctx, endBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, endTab := chromedp.NewContext(ctx)
	s.Cleanup(func() { _ = chromedp.Cancel(ctx); endTab(); endBrowser(); stop() })
	b := browser{s, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	must(chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: watchdog}))
	b.do(chromedp.Navigate(s.link))
	return b
}

type step = chromedp.Action[chromedp.Void]

func (b browser) do(steps ...step) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// load takes steps that lead to a new page.
func (b browser) load(steps ...step) {
	b.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	b.check(err)
}

func (b browser) open(path string) { b.do(chromedp.Navigate(b.address + path)) }

func click(selector string) step      { return chromedp.Click(chromedp.CSS(selector)) }
func keys(selector, text string) step { return chromedp.SendKeys(chromedp.CSS(selector), text) }

func empty(selector string) step {
	return chromedp.Steps(chromedp.Focus(chromedp.CSS(selector)), chromedp.Evaluate[chromedp.Void]("document.activeElement.select()"), chromedp.KeyEvent(kb.Delete))
}

func (b browser) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.check(err)
	return value
}

func (b browser) is(expression, want string) {
	b.Helper()
	if got := b.eval(expression); got != want {
		b.Fatalf("%s is %q, want %q", expression, got, want)
	}
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// sees waits until an element shows some text.
func (b browser) sees(selector, text string) {
	b.Helper()
	for deadline := time.Now().Add(harness.Patience); !strings.Contains(b.eval(element(selector)+"?.innerText"), text); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s never showed %q:\n%s", selector, text, b.eval("document.body.innerText"))
		}
	}
}

// inspect requires a page that fits the screen and breaks no policy, light, dark and on a phone.
// It keeps a picture of each in the directory that GITRIG_TEST_SCREENSHOTS names, if any.
func (b browser) inspect(name string) {
	b.Helper()
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		b.do(chromedp.EmulateViewport(look.width, 800))
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}}))
		if dir := os.Getenv("GITRIG_TEST_SCREENSHOTS"); dir != "" {
			b.check(files.Write(filepath.Join(dir, name+"-"+look.name+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o644))
		}
		b.is("document.documentElement.scrollWidth <= innerWidth", "true")
	}
	b.is("faults", "")
	b.is(`performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin + "/")).length`, "0")
}

func TestBrowserSettings(t *testing.T) {
	b := newSite(t).serve("127.0.0.1:0").browse()
	stored := func(key string) any { return reply{body: b.sh("gitrig env show web-tools --json")}.object()[key] }
	b.is("location.search", "")
	b.inspect("board-empty")
	b.load(click(`nav a[href="/settings/environments"]`))
	b.inspect("environments-empty")

	// Create, with a mistake that is shown beside its entry and loses nothing.
	b.load(click(".empty .primary"))
	b.is(element("#allowedHosts")+".checkVisibility() || "+element(".projects")+".checkVisibility()", "false")
	b.load(keys("#name", "Web tools"), keys("#description", "For the shop front"), click("#availableInAllProjects"), click(`[name="projects"]`),
		keys("#pipPackages", "rich\r--index-url=x"), keys("#npmPackages", "typescript@5"), click("#limited"), keys("#allowedHosts", "api.example.com"), click("#draft"))
	b.sees("#pipPackages-problems", "Line 2, --index-url=x")
	b.is(element("#pipPackages")+".value", "rich\n--index-url=x")
	b.inspect("editor")
	b.load(empty("#pipPackages"), keys("#pipPackages", "rich"), click("#draft"))
	b.sees(`[data-slug="web-tools"]`, "draft")
	if got := fmt.Sprint(stored("description"), stored("allowedHosts"), stored("projects"), stored("availableInAllProjects")); got != "For the shop front[api.example.com] [shop] false" {
		t.Fatalf("stored %s", got)
	}

	// Edit, clearing the description. Enter saves it as it is: a draft.
	b.load(click(`[aria-label="Edit Web tools"]`))
	b.load(empty("#description"), keys("#npmPackages", "zod\r"), keys("#name", kb.Enter))
	if got := fmt.Sprintf("%q %v %v", stored("description"), stored("npmPackages"), stored("status")); got != `"" [zod typescript@5] draft` {
		t.Fatalf("stored %s", got)
	}

	// Publish, and assign by keyboard from a picker that offers no draft.
	b.load(click(`[aria-label="Publish Web tools"]`))
	b.sees(`[data-slug="web-tools"]`, "published")
	b.sh(`gitrig env create 'Data science' --description 'Notebooks and plots'; gitrig env publish data-science; gitrig env create 'Web draft'`)
	b.load(click(`.tabs a[href="/settings/seats"]`))
	const seat = `[data-seat="build-claude"] `
	offered := `[...document.querySelectorAll('` + seat + `button')].filter((b) => b.checkVisibility()).map((b) => b.firstChild.data)`
	b.do(keys(seat+"summary", kb.Enter), chromedp.WaitVisible(chromedp.CSS(seat+"input:focus")))
	b.is(offered, "None (default),Data science,Web tools")
	b.inspect("seats")
	b.do(chromedp.KeyEvent("WEB"))
	b.is(offered, "Web tools")
	b.load(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	b.sees(seat, "not yet installed")
	b.contains(b.sh("git -C shop show main:seats.json"), `"environment": "web-tools"`)

	// A delete is confirmed first, and refused while a seat has the environment.
	b.open("/settings/environments")
	b.do(click(`[aria-label="Delete Web tools"]`))
	b.inspect("confirm")
	b.do(click(`dialog[open] [formmethod="dialog"]`), click(`[aria-label="Delete Web tools"]`))
	b.load(click("dialog[open] .danger"))
	b.sees(`[role="alert"]`, "is in use by 1 seat (build-claude)")
	b.inspect("environments")

	b.open("/settings/seats")
	b.load(click(seat+"summary"), click(seat+`button[value=""]`))
	b.load(click(".pending button"))
	b.sees(".banner.good", "Installed")
	b.is(element(".pending"), "null")
	b.open("/settings/environments")
	b.load(click(`[aria-label="Delete Web tools"]`), click("dialog[open] .danger"))
	b.is(element(`[data-slug="web-tools"]`), "null")
	b.open("/activity")
	b.sees(".feed", "Environment deleted")
	b.inspect("activity")
}

func TestBrowserRealRun(t *testing.T) {
	s := newSite(t)
	id, b := s.run(), s.browse()

	b.open("/tickets/" + id)
	b.is(element("h1")+".textContent", markup)
	b.is("document.title", markup+" · shop")
	b.is(`document.querySelectorAll("main script, main img").length`, "0")
	b.inspect("ticket")

	// The chart has one bar, half as tall as its axis of two tickets, and the keyboard reads it.
	b.open("/numbers")
	const card = `[data-name="tickets_landed"] `
	b.sees(card+".figure", "1")
	b.is(`[...document.querySelectorAll('`+card+`path.fill')].filter((bar) => Math.abs(bar.getBoundingClientRect().height - 55) < 5).length`, "1")
	b.is(`[...document.querySelectorAll('[data-name="seat_hours"] path.fill')].some((bar) => bar.getBoundingClientRect().height > 5)`, "true")
	b.do(keys(card+".plot", kb.ArrowLeft))
	b.is(element(card+"output")+".innerText == "+element(card+".steps i:last-child")+`.dataset.text.replace("\t", "")`, "true")
	b.inspect("numbers-run")

	// The board follows the rig with no reload, and leaves alone an answer that is being typed.
	b.open("/board")
	s.sh(`gitrig ticket new 'Slowly move the basket to the new API'`)
	b.sees("#seats", "busy")
	asked := s.ask()
	b.sees("#inbox", "Should orders over 50 ship free?")
	b.do(click(`#inbox [value="Ship free"]`), keys("#inbox textarea", "But not abroad."))
	s.sh(`gitrig ticket new 'Show stock levels'; gitrig ticket new "$1"; gitrig ticket note "$2" 'This changes the inbox.'`, markup, asked)
	b.sees("#queue", markup)
	b.is(element("#inbox textarea")+".value", "But not abroad.")
	b.inspect("board")
	b.load(click("#inbox button"))
	b.sees(".banner.good", "recorded")
	s.contains(s.sh(`gitrig why "$1"`, asked), "But not abroad.")

	s.sh("gitrig down")
	b.sees("#offline:not([hidden])", "cannot reach the rig")
}

func TestBrowserPlantedNumbers(t *testing.T) {
	s := newSite(t)
	state, now := s.state(), time.Now().UTC()
	plan := history.Plan(state, 2, now.Add(-26*time.Hour), now, 260, 3)
	for at := now.Add(-26 * time.Hour); !at.After(now); at = at.Add(13 * time.Minute) {
		s.check(plan.PlantUntil(at))
		s.check(history.PassAt(state, at))
	}
	b := s.serve("127.0.0.1:0").browse()
	b.open("/numbers")
	b.is(`document.querySelectorAll(".plot svg").length`, "16") // all but the quota
	b.inspect("numbers")
	b.load(click(`.segments a[href$="7d"]`))
	b.is(`document.querySelectorAll('[data-name="tickets_landed"] .gap').length >= 22`, "true")
	b.inspect("numbers-week")
}
