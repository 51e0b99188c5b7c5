package web

import (
	"html"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"gitrig/pkg/proc"
	"gitrig/pkg/seat"
)

const markup = `<script>document.title="taken"</script><img src=x onerror=alert(1)> & "more"`

// run starts the rig with a scripted builder and reviewer, and lands one ticket after a rejection.
func (s *site) run() (landed string) {
	s.write("build.sh", `set -e; [ -n "$GITRIG_TICKET" ] || exit 0
		case $(cat) in *Slowly*) exec sleep 600 ;; Fix*) echo '-- <i>fixed</i>' >>"$GITRIG_TICKET" ;; *) echo draft >"$GITRIG_TICKET" ;; esac
		git add -A; git commit -qm Work; gitrig ticket submit "$GITRIG_TICKET"`)
	s.write("review.sh", `[ -n "$GITRIG_TICKET" ] || exit 0
		if grep -q fixed "$GITRIG_TICKET"; then gitrig ticket approve "$GITRIG_TICKET"; else gitrig ticket reject "$GITRIG_TICKET" 'It needs a <test>.'; fi`)
	s.write("shop/seats.json", strings.ReplaceAll(`{"seats": [
		{"name": "build-a", "type": "builder", "tier": "standard", "provider": "command", "command": ["sh", "DIR/build.sh"]},
		{"name": "review-a", "type": "reviewer", "tier": "standard", "provider": "command", "command": ["sh", "DIR/review.sh"]},
		{"name": "plan-a", "type": "other", "tier": "light", "provider": "command", "command": ["true"]}]}`, "DIR", s.dir))
	s.sh(`cd shop; echo 'limits: {host: false}' >>gitrig.yaml; gitrig seats apply; git commit -qam Table; gitrig install`)
	s.readAnnouncement(strings.NewReader(s.sh("gitrig up")))
	landed = s.sh(`gitrig ticket new "$1" --body "$2"`, markup, "Make it **bold**, not <b>bold</b>. [Link](javascript:alert(1))\n\n<div>a block</div>")
	s.sh("gitrig wait --timeout 120s; gitrig audit")
	return landed
}

// ask parks a new ticket with a question that has passed its review.
func (s *site) ask() (id string) {
	return s.sh(`gitrig pause >&2; id=$(gitrig ticket new 'Charge for delivery')
		gitrig ticket claim $id --as build-a >&2
		gitrig question ask $id --as build-a --text 'Should orders over 50 ship free?' --evidence 'The spec says both.' --option 'Ship free' --option 'Charge always' --recommend 'Ship free' >&2
		gitrig question review $id --as review-a --pass >&2; echo $id`)
}

func hidden(page, name string) string {
	return html.UnescapeString(regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page)[1])
}

func TestThePagesOfARealRun(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id, operator := s.run(), s.as("operator")
	pages := map[string][]string{
		"/board":              {"Running · last tick ", "Nothing needs you", "build-a", "Landed", "Landing train"},
		"/activity":           {"Filed", "Rejected", "Gate ran", "Rig started"},
		"/tickets?queue=done": {"&lt;script&gt;"},
		"/tickets/" + id: {"&lt;script&gt;", "<strong>bold</strong>", "&lt;b&gt;bold&lt;/b&gt;", "&lt;div&gt;a block", "It needs a &lt;test&gt;.", "approved",
			`<span class="added">&#43;-- &lt;i&gt;fixed&lt;/i&gt;</span>`, "&lt;b&gt;12 tests&lt;/b&gt; passed", "Submitted", `unknown <span class="muted">build-a`},
		"/numbers":               {"Tickets landed", `class="fill c0"`, "met</span> target ≤ 2"},
		"/numbers?range=1y":      {`class="gap"`},
		"/numbers.csv":           {"time,name,label,unit,value,p90,count\n", ",tickets_landed,,tickets,1,,1\n"},
		"/metrics":               {"\ngitrig_tickets_landed{range=\"24h\"} 1\n", "\ngitrig_review_rounds{range=\"24h\"} 2\n", `gitrig_lead_time_seconds{range="24h",stat="p90"}`, `gitrig_seat_hours{cause="idle"`},
		"/settings/seats":        {"None (default)"},
		"/static/page.js":        {"stayLive"},
		"/settings/environments": {"No environments yet"},
	}
	for path, parts := range pages {
		body := s.expect(200, "GET "+path, "", operator...).body
		if s.contains(body, parts...); regexp.MustCompile(`<script>|<img src=x|javascript:alert\(1\)"| style=|(src|href)="(https?:)?//`).MatchString(body) {
			t.Errorf("%s lets markup through, or needs what the content policy forbids:\n%s", path, body)
		}
	}
	for path, status := range map[string]int{"/tickets/zzzzzz": 404, "/tickets?queue=x": 404, "/tickets?skip=-1": 400, "/activity?from=x": 400, "/numbers?range=2y": 400, "/static/x": 404} {
		s.expect(status, "GET "+path, "", operator...)
	}

	// What ended last comes first, whatever its priority.
	last := s.sh(`gitrig pause >&2; id=$(gitrig ticket new Last --priority 4); gitrig ticket close $id 'Not needed' >&2; echo $id`)
	if done := s.expect(200, "GET /tickets?queue=done", "", operator...).body; !regexp.MustCompile(last + `(?s:.*)` + id).MatchString(done) {
		t.Errorf("%s is not before %s:\n%s", last, id, mainOf(done))
	}
	s.sh(`seq 101 | sed 's/.*/{"title": "Step &."}/' | gitrig ticket import -`)
	s.contains(s.expect(200, "GET /tickets", "", operator...).body, "Step 100.", "skip=100")
	if rest := s.expect(200, "GET /tickets?skip=100", "", operator...).body; strings.Count(rest, "Step ") != 1 || strings.Contains(rest, "skip=") {
		t.Errorf("the second page is:\n%s", mainOf(rest))
	}

	asked := s.ask()
	s.contains(s.sh("gitrig digest"), "Landed: 1", id, "Failed: 0", "Waiting on you: 1", "ship free?")
	board := s.expect(200, "GET /board", "", operator...).body
	form := url.Values{"key": {hidden(board, "key")}, "version": {"an earlier one"}, "option": {"Ship free"}, "answer": {"But not abroad."}}
	s.contains(s.expect(409, "POST /inbox/answer", form.Encode(), operator...).body, "But not abroad.")
	form.Set("version", hidden(board, "version"))
	s.expect(303, "POST /inbox/answer", form.Encode(), operator...)
	s.contains(s.sh(`gitrig why "$1"`, asked), "question.answered", "Ship free", "But not abroad.")
	s.contains(s.sh("gitrig digest"), "Waiting on you: 0")
}

func TestAStalledTickDoesNotPassForRunning(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve("127.0.0.1:0")
	s.check(seat.Heartbeat{ID: proc.Of(os.Getpid()), At: time.Now().Add(-3 * time.Hour)}.Beat(s.home))
	defer func() { s.check(seat.Heartbeat{}.Beat(s.home)) }()
	s.contains(s.expect(200, "GET /board", "", s.as("operator")...).body, "Stalled · last tick 3h ago")
}

func TestTheEditor(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve("127.0.0.1:0")
	operator := s.as("operator")
	form := url.Values{
		"name": {"Web tools"}, "description": {"</textarea> kept"}, "pipPackages": {"rich\r\n\r\n--index-url=x"}, "npmPackages": {"zod"}, "status": {"published"},
		"networkingMode": {"limited"}, "allowedHosts": {"a.example.com\r\nb.example.com"}, "allowedLocal": {"127.0.0.1:5432"}, "projects": {"shop"},
	}
	s.contains(s.expect(400, "POST /settings/environments/new", form.Encode(), operator...).body,
		`id="pipPackages-problems"`, "Line 3, <code>--index-url=x</code>", "&lt;/textarea&gt; kept", `value="Web tools"`, `value="shop" checked`)
	form.Set("pipPackages", "rich")
	s.expect(303, "POST /settings/environments/new", form.Encode(), operator...)
	s.contains(s.expect(400, "POST /settings/environments/new", form.Encode(), operator...).body, `id="slug-problems"`)
	stored := reply{body: s.sh("gitrig env show web-tools --json")}
	s.contains(strings.Join(strings.Fields(stored.body), ""), `"description":"</textarea>kept"`, `"pipPackages":["rich"]`, `"npmPackages":["zod"]`, `"status":"published"`,
		`"allowedHosts":["a.example.com","b.example.com"]`, `"allowedLocal":["127.0.0.1:5432"]`, `"allowPackageManagers":false`, `"availableInAllProjects":false`, `"projects":["shop"]`)

	// A save does not silently undo what was changed elsewhere meanwhile.
	path := "/settings/environments/" + stored.object()["id"].(string)
	form.Set("version", hidden(s.expect(200, "GET "+path, "", operator...).body, "version"))
	s.sh("gitrig env edit web-tools --pip httpx")
	refused := s.expect(409, "POST "+path, form.Encode(), operator...).body
	s.contains(s.sh("gitrig env show web-tools"), "httpx")
	form.Set("version", hidden(refused, "version"))
	s.expect(303, "POST "+path, form.Encode(), operator...)

	s.contains(s.expect(200, "GET /settings/seats", "", operator...).body, "3 changes not yet installed")
	s.sh("echo mine >>shop/CULTURE.md")
	s.contains(s.expect(409, "POST /settings/install", "", operator...).body, "uncommitted changes to CULTURE.md")
	s.sh("git -C shop checkout -q CULTURE.md")
	s.expect(303, "POST /settings/install", "", operator...)
	s.contains(s.sh(`cat "$(gitrig where live)/environments/operator/web-tools.yaml"`), "rich")
}
