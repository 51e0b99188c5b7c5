// Package doctor tries all that a rig needs of its machine, and gives the remedy for each failure.
package doctor

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/backup"
	"gitrig/pkg/clock"
	"gitrig/pkg/control"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/host/tmux"
	"gitrig/pkg/install"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
	"gitrig/pkg/sandbox"
	"gitrig/pkg/seat"
	"gitrig/pkg/service"
	"gitrig/pkg/text"
)

// Verdict is how one of doctor's checks came out.
type Verdict string

// The verdicts. Only Unhealthy fails the command.
const (
	Healthy   Verdict = "ok"
	Remark    Verdict = "note"
	Unhealthy Verdict = "fail"
)

// Finding is the result of one check. The text of a failure has its remedy.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Text    string  `json:"text"`
}

// Options say how far doctor goes.
type Options struct {
	Repair   bool // mend STATE
	Quick    bool // ask no model
	Progress io.Writer
}

type doctor struct {
	Options
	home   home.Rig
	live   *rig.Rig       // nil without a rig that loads
	ledger *ledger.Ledger // nil without a STATE that opens
}

func finding(check string, err error, format string, args ...any) Finding {
	if err != nil {
		return Finding{check, Unhealthy, err.Error()}
	}
	return Finding{check, Healthy, fmt.Sprintf(format, args...)}
}

// optional lowers a failure to a remark, for what nothing needs yet.
func optional(f Finding) Finding {
	if f.Verdict == Unhealthy {
		f.Verdict = Remark
	}
	return f
}

// Run tries all that the rig needs, and reports each finding as it has it. If h does not exist, it checks the machine alone.
func Run(ctx context.Context, h home.Rig, opts Options, report func(Finding)) {
	d := &doctor{Options: opts, home: h}
	report(checkGit(ctx))
	report(checkTmux(ctx))
	if _, err := exec.LookPath("git"); err != nil {
		return // every other check would fail for this one cause, with the wrong remedy
	}
	var checks []func() []Finding
	if !h.Exists() {
		report(Finding{"rig", Remark, "there is none yet: make one with `gitrig init DIR --repo REPO --gate CMD`"})
		report(optional(finding("sandbox", sandbox.SelfTest(ctx), "this machine can enforce an environment")))
		checks = d.agentChecks(ctx, []rig.Seat{{Provider: rig.Claude}, {Provider: rig.Codex}})
	} else {
		for _, f := range slices.Concat(d.checkFiles(ctx), d.checkState(ctx), d.checkTick(ctx), d.checkBackup()) {
			report(f)
		}
	}
	if d.live != nil {
		checks = append([]func() []Finding{
			func() []Finding { return d.checkProjects(ctx) },
			func() []Finding { return d.checkEnvironments(ctx) },
			func() []Finding { return d.checkSeats(ctx) },
		}, d.agentChecks(ctx, d.live.Seats)...)
	}
	// These wait on networks and models, so they run together.
	for i, check := range checks {
		checks[i] = sync.OnceValue(check)
		go checks[i]()
	}
	for _, check := range checks {
		for _, f := range check() {
			report(f)
		}
	}
}

// atLeast compares the first two numbers in a version such as "3.3a" or "next-3.6". One with no numbers passes.
func atLeast(version string, want ...int) bool {
	var numbers []int
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits)
		numbers = append(numbers, n)
	}
	return len(numbers) < len(want) || slices.Compare(numbers[:len(want)], want) >= 0
}

func checkGit(ctx context.Context) Finding {
	out, err := git.At("/").Run(ctx, "version")
	version := strings.TrimPrefix(out, "git version ")
	switch {
	case err != nil:
		err = fmt.Errorf("it does not run (%w): install it with `apt install git`, `dnf install git` or `xcode-select --install`", err)
	case !atLeast(version, 2, 38):
		err = fmt.Errorf("git %s is too old: install 2.38 or later", version)
	}
	return finding("git", err, "%s", version)
}

func checkTmux(ctx context.Context) Finding {
	version, err := tmux.Version(ctx)
	if err == nil && !atLeast(version, 3, 2) {
		err = fmt.Errorf("tmux %s is too old: install 3.2 or later", version)
	}
	return finding("tmux", err, "%s", version)
}

func (d *doctor) checkFiles(ctx context.Context) []Finding {
	report := install.Check(ctx, d.home.Live())
	d.live, _ = rig.Load(d.home.Live())
	var err error
	if len(report.Faults) > 0 {
		err = fmt.Errorf("the installed files have faults: mend them in DEV, commit, and run `gitrig install`\n%w", report.Faults.Err())
	}
	found := []Finding{finding("files", err, "%s, %s", text.Count(len(report.Rig.Seats), "seat"), text.Count(len(report.Rig.Projects), "project"))}
	for _, need := range report.Needs {
		found = append(found, Finding{"files", Unhealthy, "the rig needs " + need})
	}
	if plan, err := install.Preview(ctx, d.home); err != nil {
		found = append(found, Finding{"files", Remark, "`gitrig install` would not succeed now: " + err.Error()})
	} else if len(plan.Commits) > 0 {
		found = append(found, Finding{"files", Remark, "DEV is ahead of LIVE by " + text.Count(len(plan.Commits), "commit") + ": run `gitrig install`"})
	}
	return found
}

func (d *doctor) checkState(ctx context.Context) (found []Finding) {
	const restore = "mend that file, or bring back a backup with `gitrig restore`"
	l, err := ledger.Open(d.home, func(string) {})
	if err != nil {
		return []Finding{finding("state", err, "")}
	}
	examine := l.Store.Verify
	if d.ledger = l; d.Repair {
		examine = l.Store.Repair
	}
	problems, err := examine(ctx)
	for _, problem := range problems {
		switch {
		case problem.Lasting:
			found = append(found, Finding{"state", Unhealthy, problem.String() + ": " + restore})
		case d.Repair:
			found = append(found, Finding{"state", Remark, "repaired: " + problem.String()})
		default:
			found = append(found, Finding{"state", Unhealthy, problem.String() + ": run `gitrig doctor --repair`"})
		}
	}
	if err != nil && !d.Repair {
		err = fmt.Errorf("%w: run `gitrig doctor --repair`", err)
	}
	if err != nil || len(found) == 0 {
		found = append(found, finding("state", err, "every file matches its commit, and git fsck passes"))
	}
	return found
}

func (d *doctor) checkTick(ctx context.Context) []Finding {
	tick := seat.Supervision(d.home)
	f := Finding{"tick", Healthy, fmt.Sprintf("process %d made its last pass %s ago", tick.PID, text.Age(tick.Age()))}
	switch {
	case tick.PID == 0:
		f.Verdict, f.Text = Remark, "the rig is down: `gitrig up` starts it"
	case tick.Trouble != "":
		f.Verdict, f.Text = Unhealthy, tick.Trouble+": its log is in "+d.home.Logs()
	case tick.Stalled():
		f.Verdict, f.Text = Unhealthy, f.Text+": run `gitrig down` and `gitrig up`"
	}
	found := []Finding{f}
	if tick.PID != 0 {
		if risk := service.LogoutRisk(ctx, tick.PID); risk != "" {
			found = append(found, Finding{"tick", Remark, risk})
		}
	}
	if self := control.Unpinned(d.home); self != "" && files.Exists(d.home.Binary()) {
		found = append(found, Finding{"tick", Remark, "the rig runs another build of gitrig than this one: drain it, and run `gitrig retool --upgrade " + shellquote.Join(self) + "`"})
	}
	return found
}

// checkBackup says nothing of a rig that has no use for backups.
func (d *doctor) checkBackup() (found []Finding) {
	if d.ledger != nil {
		if failure := backup.Failure(d.ledger); failure != "" {
			found = append(found, Finding{"backup", Unhealthy, failure})
		}
	}
	last, made := backup.Last(d.home)
	if made && found == nil {
		found = append(found, Finding{"backup", Healthy, fmt.Sprintf("the last went to %s, %s ago", last.Remote, text.Age(clock.Now().Sub(last.At)))})
	}
	for _, remark := range last.Remarks {
		found = append(found, Finding{"backup", Remark, remark})
	}
	return found
}

func (d *doctor) checkProjects(ctx context.Context) (found []Finding) {
	for _, name := range d.live.ProjectNames() {
		m, err := mirror.Of(d.home, d.live, name)
		f := finding("repo", err, "")
		if err == nil {
			f = checkTarget(ctx, m)
		}
		found = append(found, f)
		if f.Verdict != Unhealthy && m.Project.Setup == "" {
			if hooks := m.CheckoutHooks(ctx); len(hooks) > 0 {
				found = append(found, Finding{"repo", Remark, fmt.Sprintf("the hooks of your checkout of %s (%s) do not run in the seats' clones: have `setup` install them, or put their checks in `gate`", name, strings.Join(hooks, ", "))})
			}
		}
	}
	for _, missing := range MissingPrograms(ctx, d.live) {
		found = append(found, Finding{"gate", Unhealthy, missing})
	}
	return found
}

// checkTarget looks for the branch that the rig lands on, from which the repository's default may have parted.
func checkTarget(ctx context.Context, m mirror.Mirror) Finding {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	target, err := install.ReachPresent(ctx, m)
	lost := fault.Is(err, fault.Invalid)
	if m.Project.Branch == "" && m.Exists() && (err == nil || lost) {
		switch usual, unknown := m.Reach(ctx); {
		case unknown != nil:
		case lost:
			return Finding{"repo", Remark, fmt.Sprintf("the repository of %s has lost the rig's branch: the rig follows to %s if that has all its commits, and otherwise waits until you set `branch` in gitrig.yaml", m.Name, usual.Branch)}
		case usual.Branch != target.Branch:
			return Finding{"repo", Remark, fmt.Sprintf("the rig lands %s on %s, while its repository's default is now %s: set `branch` in gitrig.yaml to the one that you want", m.Name, target.Branch, usual.Branch)}
		}
	}
	return finding("repo", err, "the repository of %s answers, and has the branch %s", m.Name, target.Branch)
}

// MissingPrograms names each gate and set-up that starts with a program which this machine lacks. It passes over
// a rig whose environments or nodes could bring their own.
func MissingPrograms(ctx context.Context, r *rig.Rig) (missing []string) {
	if r.Nomad.Address != "" || slices.ContainsFunc(r.Seats, func(s rig.Seat) bool { return s.Environment != "" || s.Env["PATH"] != "" }) {
		return nil
	}
	for _, name := range r.ProjectNames() {
		p := r.Projects[name]
		for _, command := range [][2]string{{"setup", p.Setup}, {"gate", p.Gate}} {
			// The shell knows its own words too.
			if words := strings.Fields(command[1]); len(words) > 0 && rig.IsName(words[0]) && p.GateEnv["PATH"] == "" &&
				exec.CommandContext(ctx, "sh", "-c", `command -v "$0"`, words[0]).Run() != nil {
				missing = append(missing, fmt.Sprintf("the %s of %s runs %s, which is not on PATH: install it, or correct `%[1]s` in gitrig.yaml", command[0], name, words[0]))
			}
		}
	}
	return missing
}
