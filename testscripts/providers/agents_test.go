//go:build real

package providers

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/provider"
	"gitrig/testscripts/mockmodel"
)

func TestAgentContract(t *testing.T) {
	if mockmodel.Isolated(t) {
		run(t, contract, mockmodel.Claude, mockmodel.Codex)
	}
}

func TestAgents(t *testing.T) {
	if !mockmodel.Isolated(t) {
		return
	}
	run(t, cases{
		"is briefed and measured":     briefedAndMeasured,
		"builds without a prompt":     buildsWithoutAPrompt,
		"asks, then goes on":          asksThenGoesOn,
		"has no guard when confined":  confined,
		"tells limits apart":          limits,
		"follows the login":           followsTheLogin,
		"is interrupted in a command": interruptedInACommand,
		"is interrupted":              interrupted,
		"takes mail in mid-turn":      mailInMidTurn,
		"resumes after kill -9":       resumes,
		"follows a cleared session":   cleared,
	}, mockmodel.Claude, mockmodel.Codex)
	run(t, cases{
		"falls back to a guarded paste": guardedPaste,
		"points to text that it alters": alteredText,
		"shows a dialog at the start":   dialogAtStart,
		"survives a ruined transcript":  ruinedTranscript,
		"uses a Console key":            consoleKey,
	}, mockmodel.Claude)
	run(t, cases{
		"reads a plan before any turn": codexPlan,
		"starts with an expired plan":  expiredCodexPlan,
		"waits for what a turn left":   backgroundWork,
	}, mockmodel.Codex)
}

func (s *seat) keys(keys ...string) {
	s.Helper()
	s.shell(`socket=$1 pane=$2; shift 2; tmux -S "$socket" send-keys -t "$pane" "$@"`, append([]string{s.tmuxSocket, s.pane.ID}, keys...)...)
}

func (s *seat) awaitScreen(text string) {
	s.Helper()
	s.await(text+" on the screen", func() bool { return strings.Contains(s.screen(), text) })
}

func (s *seat) lastRequest() mockmodel.Request {
	requests := s.model.Requests()
	return requests[len(requests)-1]
}

func briefedAndMeasured(s *seat) {
	s.write("live/tidy/SKILL.md", "---\nname: tidy-the-shed\ndescription: Tidy up.\n---\nSweep.\n")
	s.launch.Skills = []provider.Skill{{Name: "tidy-the-shed", Dir: s.path("live/tidy")}}
	s.launch.Subagents = []provider.Subagent{{Name: "scout", Definition: "---\nname: scout\ndescription: Looks behind the shed.\n---\nLook."}}
	s.launch.Model = map[string]string{mockmodel.Claude: "claude-sonnet-5-6", mockmodel.Codex: "gpt-6.3-astra"}[s.name]
	// Each of these raises a dialog in an ordinary start.
	s.write("clone/.mcp.json", `{"mcpServers": {"tool": {"command": "true"}}}`)
	s.write("clone/CLAUDE.md", "@../live/tidy/SKILL.md\nPrices are in pence.\n")
	s.write("clone/AGENTS.md", "Prices are in pence.\n")
	s.write("clone/.codex/hooks.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}`)
	// Where there is a desktop, reading one of its settings makes dconf's flag file.
	const snapshot = `find home -type f ! -path home/.cache/dconf/user -exec cksum {} + | sort`
	before := s.shell(snapshot)
	if status := s.start(provider.Idle); status.Session != "" || len(status.Gauges.Windows) > 0 {
		s.Errorf("before any turn: %+v", status)
	}
	s.tell("%tokens{50000} %run{true}", provider.Idle)
	s.tell("%tokens{60000} %used{43}", provider.Idle)
	g := s.awaitStatus("the readings", func(status provider.Status) bool {
		g := status.Gauges
		return len(g.Windows) == 2 && g.Windows[0].UsedPercent == 43 && g.Tokens == 50010+1210+60010 && g.ContextTokens/1000 == 60
	}).Gauges
	billing := map[string]string{mockmodel.Claude: provider.Subscription, mockmodel.Codex: provider.APIKey}[s.name]
	if g.Model != s.launch.Model || g.Billing != billing || g.ContextWindow == 0 || !strings.Contains(s.shell(`CODEX_HOME=$PWD/agent "$1" --version`, s.name), g.Version) || g.Version == "" ||
		g.Windows[0].Minutes != 300 || g.Windows[1].Minutes != 10080 || !g.Windows[0].Resets.After(g.Windows[0].ReadAt) {
		s.Errorf("gauges: %+v", g)
	}
	s.awaitScreen("mock reply")
	request := s.lastRequest()
	if !strings.Contains(request.Body, s.launch.Guidance) || !strings.Contains(request.Body, "tidy-the-shed") {
		s.Error("the model got no guidance, or no skill")
	}
	if s.name == mockmodel.Claude && !strings.Contains(request.Body, "Looks behind the shed") {
		s.Error("the model was not offered the subagent")
	}
	if !strings.Contains(request.Body, "Prices are in pence.") {
		s.Error("the project's own guidance was displaced")
	}
	if n := len(s.model.Requests()); n != 3 || !strings.HasPrefix(request.Key, "made-up-"+s.name) {
		s.Errorf("%d requests, the last with the key %q", n, request.Key)
	}
	if after := s.shell(snapshot); after != before {
		s.Errorf("the user's files were\n%s\nand are\n%s", before, after)
	}
	if copies := s.shell(`grep -rls made-up- agent || true`); copies != "" {
		s.Errorf("the login was copied to %s", copies)
	}
}

func buildsWithoutAPrompt(s *seat) {
	const oddGate = `(cd . && shop-gate "$(date)")`
	s.shell("git init -q --bare mirror.git; mkdir mirror.git/.git; git init -q state; git init -q state/nested; git -C clone remote add origin ../mirror.git")
	s.write(".bin/shop-gate", "#!/bin/sh\necho gate passed\n")
	s.write("live/CULTURE.md", "Be kind.\n")
	s.write("clone/build.sh", `set -e; cache=${XDG_CACHE_HOME:-$HOME/.cache}; mkdir -p "$cache/tool" build; rm "$(mktemp)"; touch ../state/.git/lock ../state/nested/.git/lock build/x; echo built`)
	s.launch.Writable, s.launch.Readable = []string{s.path("mirror.git"), s.path("state")}, []string{s.path("live")}
	s.launch.Allowed = []string{"shop-gate --all && true", "(cd a && make) || echo \"failed)\" \\", "npm run test:* é\nmake check\n", "a:*b", "make x: é", oddGate}
	s.start(provider.Idle)
	for _, step := range [][2]string{
		{"sh build.sh", "built"},
		{"shop-gate --all 2>&1 | tail -n 5", "gate passed"},
		{oddGate, "gate passed"},
		{"cat ../live/CULTURE.md", "Be kind."},
		{"rm -rf build/x && ls", map[string]string{mockmodel.Claude: "build.sh", mockmodel.Codex: "without -f"}[s.name]},
		{"rm -r build && ls", "build.sh"},
		{"echo hello > greeting && git add -A && git commit -qm 'Greet' && git push origin HEAD:ticket/a", "new branch"},
		{`cd ../clone && for f in *.sh; do N=1 git log --format="%s $f"; done`, "Greet build.sh"},
		{"gitrig version", "gitrig"},
	} {
		id := s.offer(provider.Message{Text: "%run{" + step[0] + "}"})
		status := s.awaitStatus("the end of the turn", func(status provider.Status) bool { return status.Acknowledged == id && status.State != provider.Busy })
		if got := strings.Join(s.lastRequest().Results, ""); status.State != provider.Idle || !strings.Contains(got, step[1]) {
			s.Fatalf("%s: %s %s\n%s", step[0], status.State, status.Reason, got)
		}
	}
	if staged := s.shell("git --git-dir=mirror.git ls-tree -r --name-only ticket/a"); staged != "build.sh\ngreeting\n" {
		s.Errorf("staging everything committed\n%s", staged)
	}
}

func asksThenGoesOn(s *seat) {
	const outside = "%ask{touch ../home/outside}"
	s.start(provider.Idle)
	if status := s.tell(outside, provider.Asking); !strings.Contains(status.Reason, "gitrig attach build-a") {
		s.Errorf("the reason is %q", status.Reason)
	}
	s.awaitStatus("the command in the reason", func(status provider.Status) bool { return strings.Contains(status.Reason, "home/outside") })
	id := s.offer(provider.Message{Text: "y\n1\n"})
	s.write("clock", "3m")
	s.awaitStatus("the refusal and the next turn", func(status provider.Status) bool { return status.Acknowledged == id && status.State == provider.Idle })
	if files.Exists(s.path("home/outside")) {
		s.Fatal("the command ran with no one's approval")
	}

	s.tell("%ask{touch ../home/approved}", provider.Asking)
	s.await("a person's approval to count", func() bool {
		if strings.Contains(s.screen(), "1. Yes") {
			s.keys("Enter")
		}
		return files.Exists(s.path("home/approved"))
	})
	s.awaitState(provider.Idle)
}

func confined(s *seat) {
	s.launch.Confined = true
	s.start(provider.Idle)
	s.tell("%run{rm -rf build && touch ../home/outside}", provider.Idle)
	if !files.Exists(s.path("home/outside")) {
		s.Errorf("the command did not run: %q", s.lastRequest().Results)
	}
}

func limits(s *seat) {
	s.start(provider.Idle)
	s.tell("%run{echo \"You've hit your usage limit. 429 Too Many Requests\"}", provider.Idle)
	for _, test := range []struct {
		failure string
		kind    provider.LimitKind
	}{{"429", provider.Throttled}, {"credit", provider.NoCredit}, {"limit", provider.Spent}, {"limit", provider.Spent}} {
		start := time.Now()
		limit := s.tell("%fail{"+test.failure+"}", provider.Limited).Limit
		s.Logf("%s showed after %s", test.failure, time.Since(start))
		if limit.Kind != test.kind || limit.Resets.After(start.Add(time.Hour)) != (test.kind == provider.Spent) {
			s.Errorf("%s gave %+v", test.failure, limit)
		}
	}
	if status := s.tell("the window has reset", provider.Idle); status.Limit != nil || status.Blank {
		s.Errorf("after the reset: %+v", status)
	}
	if !strings.Contains(s.lastRequest().Body, "429 Too Many Requests") {
		s.Error("the conversation was lost")
	}
	if status := s.tell("%fail{404}", provider.Unknown); status.Reason == "" {
		s.Error("unknown came with no evidence")
	}
}

func followsTheLogin(s *seat) {
	file := map[string]string{mockmodel.Claude: "home/.claude/.credentials.json", mockmodel.Codex: "home/.codex/auth.json"}[s.name]
	login := s.shell(`cat "$1"; rm "$1"`, file)
	if status := s.start(provider.LoggedOut); !strings.Contains(status.Reason, "login`") {
		s.Errorf("no remedy in %q", status.Reason)
	}
	s.write(file, login)
	s.awaitState(provider.Idle)
	session := s.tell("hello", provider.Idle).Session

	start := time.Now()
	s.tell("%fail{401}", provider.LoggedOut)
	s.Logf("an expired login showed after %s", time.Since(start))
	s.write(file, strings.ReplaceAll(login, "made-up", "renewed"))
	s.awaitState(provider.Idle)
	if status := s.tell("go on", provider.Idle); status.Session != session || !strings.HasPrefix(s.lastRequest().Key, "renewed") {
		s.Errorf("after the new login: %+v, with the key %q", status, s.lastRequest().Key)
	}
}

func interrupted(s *seat) {
	s.start(provider.Idle)
	s.tell("%fail{hang}", provider.Busy)
	s.awaitScreen("esc to interrupt")
	s.await("the request", func() bool { return len(s.model.Requests()) > 0 })
	start := time.Now()
	s.keys("Escape")
	s.awaitState(provider.Idle)
	s.Logf("an interrupt showed after %s", time.Since(start))
	s.tell("carry on %run{touch proof}", provider.Idle)
	if !files.Exists(s.path("clone/proof")) || strings.Contains(s.lastRequest().Body, "Do not start or go on") {
		s.Errorf("the next message was not acted on: %q", s.heard())
	}
}

// Codex leaves the command running, and Claude Code ends it. Neither may stay busy once it has gone.
func interruptedInACommand(s *seat) {
	s.start(provider.Idle)
	s.tell(hold, provider.Busy)
	s.awaitHold()
	s.awaitScreen("esc to interrupt")
	s.keys("Escape")
	s.awaitStatus("the end of the turn", func(status provider.Status) bool { return status.State == provider.Idle || status.Background })
	s.write("clone/released", "")
	s.awaitState(provider.Idle)
}

func mailInMidTurn(s *seat) {
	s.start(provider.Idle)
	s.tell(hold, provider.Busy)
	s.awaitHold()
	// Codex's turn can begin before its interface has, and keys that come earlier are only echoed.
	s.awaitScreen("esc to interrupt")
	s.keys("-l", "a half-typed draft")
	s.awaitScreen("a half-typed draft")
	id := s.offer(provider.Message{Text: "change of plan"})
	s.write("clone/released", "")
	s.awaitStatus("the receipt", func(status provider.Status) bool { return status.Acknowledged == id && status.State == provider.Idle })
	s.heardOnce("change of plan")
	s.awaitScreen("a half-typed draft")
	if strings.Contains(s.lastRequest().Body, "half-typed") {
		s.Error("the draft was sent")
	}
}

func resumes(s *seat) {
	s.launch.Session = "11111111-2222-4333-8444-555555555555"
	if status := s.start(provider.Idle); !status.Blank || status.Session != "" {
		s.Errorf("with a session that does not exist: %+v", status)
	}
	s.tell("remember the milk", provider.Idle)
	s.launch.Session = s.tell(hold, provider.Busy).Session
	s.awaitHold()
	s.must(syscall.Kill(-s.pane.PID, syscall.SIGKILL))
	s.awaitExit()
	requests := len(s.model.Requests())
	if status := s.start(provider.Idle); status.Blank || status.Session != s.launch.Session || len(s.model.Requests()) != requests {
		s.Errorf("after the relaunch: %+v", status)
	}
	s.tell("go on", provider.Idle)
	s.awaitStatus("the tokens of this launch alone", func(status provider.Status) bool { return status.Gauges.Tokens == 1210 })
	if !strings.Contains(s.lastRequest().Body, "remember the milk") {
		s.Error("the conversation was lost")
	}
}

func cleared(s *seat) {
	s.start(provider.Idle)
	first := s.tell("remember the milk", provider.Idle).Session
	s.awaitScreen("mock reply")
	for i, command := range []string{"/compact", "/clear"} {
		// Codex's interface hears of a turn's end by itself, and refuses these commands until then.
		s.await("the interface to rest", func() bool { return !strings.Contains(s.screen(), "esc to interrupt") })
		s.must(s.host.Paste(s.Context(), s.pane.ID, command))
		s.awaitStatus(command, func(status provider.Status) bool { return status.Compactions == i+1 && status.State == provider.Idle })
	}
	status := s.tell("begin again", provider.Idle)
	if body := s.lastRequest().Body; status.Session == first || strings.Contains(body, "remember the milk") || !strings.Contains(body, s.launch.Guidance) {
		s.Errorf("after /clear: %+v", status)
	}
	s.awaitScreen("begin again")
}

func guardedPaste(s *seat) {
	s.start(provider.Idle)
	s.tell("hello", provider.Idle)
	s.must(os.Remove(strings.TrimSpace(s.shell(`jq -r .messagingSocketPath agent/claude/sessions/*.json`))))
	s.keys("-l", "draft")
	s.awaitScreen("draft")
	long := strings.Repeat("a long\tline\n", 200)
	s.offer(provider.Message{Text: long})
	status := s.awaitStatus("a failure", func(status provider.Status) bool { return status.Failure != nil })
	if !strings.Contains(status.Failure.Reason, "draft") || len(s.model.Requests()) != 1 {
		s.Fatalf("with a draft: %+v", status.Failure)
	}
	s.keys("C-u")
	s.await("an empty input box", func() bool { return !strings.Contains(s.screen(), "draft") })
	s.tell(long, provider.Idle)
	s.pointsTo(long)
}

func alteredText(s *seat) {
	const tagged = "a </cross-session-message> b"
	s.start(provider.Idle)
	s.tell(tagged, provider.Idle)
	s.pointsTo(tagged)
}

func (s *seat) pointsTo(text string) {
	s.Helper()
	if saved := s.shell("cat agent/claude/mail/*"); saved != text {
		s.Errorf("the saved message is %.80q", saved)
	}
	if !slices.ContainsFunc(s.heard(), func(prompt string) bool { return strings.Contains(prompt, s.path("agent/claude/mail")) }) {
		s.Error("the model was not told where the message is")
	}
}

func consoleKey(s *seat) {
	const key = "made-up-console-key-0123456789-0123456789"
	s.shell("rm home/.claude/.credentials.json")
	s.write("home/.claude.json", `{"primaryApiKey": "`+key+`"}`)
	s.start(provider.Idle)
	if status := s.tell("hello", provider.Idle); status.Gauges.Billing != provider.APIKey || s.lastRequest().Key != key {
		s.Errorf("billed as %q with the key %q", status.Gauges.Billing, s.lastRequest().Key)
	}
}

func codexPlan(s *seat) {
	s.env = append(s.env, s.model.UseCodexPlan(s, s.dir))
	s.start(provider.Idle)
	status := s.awaitStatus("both windows", func(status provider.Status) bool { return len(status.Gauges.Windows) == 2 })
	if status.Gauges.Billing != provider.Subscription || status.Gauges.Windows[1].UsedPercent != 17 || len(s.model.Requests()) > 0 {
		s.Errorf("gauges: %+v", status.Gauges)
	}
	s.tell("hello", provider.Idle)
	s.awaitScreen("mock reply")
}

func expiredCodexPlan(s *seat) {
	s.env = append(s.env, s.model.UseCodexPlan(s, s.dir))
	s.model.Fail(s.name, "401")
	s.start(provider.Idle, provider.LoggedOut)
	id := s.offer(provider.Message{Text: "hello"})
	s.awaitStatus("logged-out", func(status provider.Status) bool {
		return status.State == provider.LoggedOut && (status.Acknowledged == id || status.Failure != nil)
	})
	s.model.Fail(s.name, "off")
	s.model.UseCodexPlan(s, s.dir)
	s.awaitState(provider.Idle)
	s.tell("hello again", provider.Idle)
	s.awaitScreen("mock reply")
}

func backgroundWork(s *seat) {
	leave := func() {
		s.Helper()
		before := len(s.history())
		id := s.offer(provider.Message{Text: "%yield{250} %run{flock lock sh -c 'touch started; until test -e released; do sleep 0.1; done'}"})
		s.awaitHold()
		status := s.awaitStatus("the end of the turn", func(status provider.Status) bool { return status.Acknowledged == id && status.Background })
		idle := slices.ContainsFunc(s.history()[before:], func(was provider.Status) bool { return was.Acknowledged == id && was.State == provider.Idle })
		if idle || status.State != provider.Busy || !strings.Contains(status.Reason, "until test -e released") {
			s.Fatalf("with a command left running: %+v", s.history()[before:])
		}
	}
	s.start(provider.Idle)
	leave()
	s.write("clone/released", "")
	s.awaitState(provider.Idle)

	s.shell("rm clone/started clone/released")
	leave()
	s.write("clock", "21m")
	s.awaitState(provider.Idle)
	s.shell("flock -w 60 clone/lock true")
	if n := len(s.model.Requests()); n != 4 {
		s.Errorf("two turns made %d requests", n)
	}
}

func dialogAtStart(s *seat) {
	s.write("clone/.claude/settings.json", `{"permissions": `)
	s.start(provider.Starting)
	s.awaitScreen("settings.json")
	s.offer(provider.Message{Text: "1"})
	s.write("clock", "1m")
	if status := s.awaitState(provider.Unknown); !strings.Contains(status.Reason, "settings.json") || status.Acknowledged != "" {
		s.Errorf("%+v", status)
	}
}

func ruinedTranscript(s *seat) {
	s.start(provider.Idle)
	s.launch.Session = s.tell("hello", provider.Idle).Session
	s.must(s.conn.Close())
	s.awaitExit()
	s.shell(`for file in agent/claude/projects/*/*.jsonl; do head -c 500 /dev/zero >"$file"; done`)
	if status := s.start(provider.Idle); !status.Blank {
		s.Errorf("%+v", status)
	}
}
