package train

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
)

// A storm's gate and its repository's hooks each take the next mishap that is meant for them, so that mishaps fall
// in the middle of a gate run, just before a push takes effect, and between a push and the closing of its tickets.
const (
	mishap = `mishap() {
	for next in "$WORK/mishaps/$1"/*; do
		mv "$next" "$WORK/mishaps/taken.$$" 2>/dev/null || continue
		(unset GIT_DIR GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GITRIG_SEAT; cd "$WORK"; . "$WORK/mishaps/taken.$$")
		return
	done
}
`
	stormGate = `until [ -e "$WORK/up" ]; do sleep 0.05; done
# Only one of the gates that run at once, so that no mishap cuts another short.
case $PWD in *-0) mishap gate ;; esac
for file in bad*; do [ ! -e "$file" ] || exit 1; done
for file in left*; do [ ! -e "right${file#left}" ] || exit 1; done
git rev-parse 'HEAD^{tree}' >>"$WORK/passed"
`
	beforePush = `[ -n "$OUTSIDER" ] || mishap before; exit 0`
	afterPush  = `read -r old new ref; [ -n "$OUTSIDER" ] || { echo "$new" >>"$WORK/pushed"; mishap after; }`

	crash       = `kill -9 "$(gitrig status --json | sed -n '/"tick"/,/}/s/.*"pid": \([1-9][0-9]*\).*/\1/p' | head -1)" && echo >>crashes`
	outsidePush = `git clone -q shop.git outside.$$; cd outside.$$; echo $$ >outside-$$; git add -A; git commit -qm Outside; OUTSIDER=1 git push -q && echo >>../outsiders`
)

// Storm is a seeded run of a real rig through bad changes, clashes, conflicts, cancels, outside pushes and crashes.
type Storm struct {
	Rig
	Seed    uint64
	Tickets int
	// Patience is how long the queue may take to empty.
	Patience time.Duration
}

// Toll counts what a storm did.
type Toll struct{ Landed, Returned, Cancelled, Pushes, OutsidePushes, Crashes int }

// fate is what must become of a ticket.
type fate struct {
	bad bool
	// rival is a ticket with which it conflicts or fails the gate, so that exactly one of them lands; or -1.
	rival int
}

// Run makes a rig in the empty directory, lets the storm pass, and returns each promise that was broken.
func (s Storm) Run() (toll Toll, err error) {
	random := rand.New(rand.NewPCG(s.Seed, 0))
	changes, fates := s.draw(random)
	if err := s.setUp(); err != nil {
		return toll, err
	}
	defer func() {
		_, stopErr := s.Sh("gitrig down")
		err = errors.Join(err, stopErr)
	}()
	if changes, err = s.Build(changes...); err != nil {
		return toll, err
	}
	// Some tickets wait from the start, and the others arrive while those are being gated.
	early := 1 + random.IntN(len(changes))
	ids, err := s.Approve(changes[:early]...)
	if err == nil {
		err = s.planMishaps(random, ids)
	}
	if err == nil {
		_, err = s.Sh("gitrig up; touch up")
	}
	for _, change := range changes[early:] {
		late, lateErr := s.Approve(change)
		ids, err = append(ids, late...), errors.Join(err, lateErr)
	}
	if err != nil {
		return toll, err
	}
	view, err := s.AwaitEmptyQueue(s.Patience)
	if err != nil {
		return toll, err
	}
	return s.judge(view, ids, fates)
}

func (s Storm) draw(random *rand.Rand) ([]Change, []fate) {
	changes, fates := make([]Change, s.Tickets), make([]fate, s.Tickets)
	for i := range changes {
		changes[i].Title, changes[i].Priority = fmt.Sprint("Change ", i), random.IntN(3)
		changes[i].Script, fates[i].rival = fmt.Sprintf("echo %d >own-%[1]d", i), -1
	}
	order := random.Perm(s.Tickets)
	for ; len(order) > 1; order = order[1:] {
		a, b := order[0], order[1]
		switch roll := random.IntN(10); roll {
		case 0:
			changes[a].Script, fates[a].bad = changes[a].Script+fmt.Sprint("; touch bad-", a), true
		case 1, 2:
			first, second := "; touch left-%d", "; touch right-%d"
			if roll == 2 {
				first, second = "; echo one >shared-%d", "; echo other >shared-%d"
			}
			changes[a].Script += fmt.Sprintf(first, a)
			changes[b].Script += fmt.Sprintf(second, a)
			fates[a].rival, fates[b].rival, order = b, a, order[1:]
		case 3:
			changes[a].Script = fmt.Sprintf("echo >first-%d; git add -A; git commit -qm First; %s", a, changes[a].Script)
		}
	}
	return changes, fates
}

func (s Storm) setUp() error {
	if _, err := s.Sh(`git init -q shop; git -C shop commit -q --allow-empty -m Start; git clone -q --bare shop shop.git`); err != nil {
		return err
	}
	for path, script := range map[string]string{"gate.sh": stormGate, "shop.git/hooks/pre-receive": beforePush, "shop.git/hooks/post-receive": afterPush} {
		if err := files.Write(filepath.Join(s.Dir, path), fmt.Appendf(nil, "#!/bin/sh\nWORK='%s'\n%s%s\n", s.Dir, mishap, script), 0o755); err != nil {
			return err
		}
	}
	_, err := s.Sh(`gitrig init dev --repo shop.git --gate "$PWD/gate.sh"; cd dev; echo 'limits: {host: false}' >>gitrig.yaml; printf %s "$1" >seats.json
		gitrig seats apply; git commit -qam Table; gitrig install`, Table)
	return err
}

func (s Storm) planMishaps(random *rand.Rand, ids []string) (err error) {
	for i := range 6 {
		script := []string{":", outsidePush, crash, fmt.Sprintf("gitrig ticket cancel %[1]s && echo %[1]s >>cancelled", ids[random.IntN(len(ids))])}[random.IntN(4)]
		moment := []string{"gate", "gate", "before", "after"}[random.IntN(4)]
		err = errors.Join(err, files.Write(filepath.Join(s.Dir, "mishaps", moment, fmt.Sprint(i)), []byte(script), 0o644))
	}
	return err
}

// AwaitEmptyQueue returns STATE once no ticket waits to land.
func (r Rig) AwaitEmptyQueue(patience time.Duration) (ledger.View, error) {
	l, err := ledger.Open(r.Home(), nil)
	if err != nil {
		return ledger.View{}, err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		view, err := l.View()
		if err != nil {
			return view, err
		}
		if waiting, err := view.Count(ledger.Landing); waiting == 0 {
			return view, err
		}
		if time.Now().After(deadline) {
			status, _ := r.Sh("gitrig landing status; gitrig log")
			return view, fault.NotYet.Errorf("tickets still wait after %s:\n%s", patience, status)
		}
	}
}

// lines returns the lines of a file that the storm's scripts append to.
func (s Storm) lines(name string) []string {
	data, _ := os.ReadFile(filepath.Join(s.Dir, name))
	return strings.Split(string(data), "\n")[:strings.Count(string(data), "\n")]
}

func (s Storm) judge(view ledger.View, ids []string, fates []fate) (Toll, error) {
	toll := Toll{Pushes: len(s.lines("pushed")), OutsidePushes: len(s.lines("outsiders")), Crashes: len(s.lines("crashes"))}
	var broken []error
	require := func(holds bool, format string, args ...any) {
		if !holds {
			broken = append(broken, fmt.Errorf("seed %d: %s", s.Seed, fmt.Sprintf(format, args...)))
		}
	}
	git := func(args string) []string {
		out, err := s.Sh("git -C shop.git " + args)
		require(err == nil, "%v", err)
		return strings.Split(out, "\n")
	}
	for _, tip := range s.lines("pushed") {
		require(slices.Contains(s.lines("passed"), git("rev-parse " + tip + "^{tree}")[0]), "%s was pushed without passing the gate", tip)
	}
	subjects, tree := git("log --format=%s main"), git("ls-tree --name-only main")
	count := func(subject string) int {
		return len(slices.DeleteFunc(slices.Clone(subjects), func(other string) bool { return other != subject }))
	}
	require(git("rev-list --merges main")[0] == "", "history is not linear")
	require(count("Outside") >= toll.OutsidePushes, "an outside push was lost")
	tickets := make([]*ticket.Ticket, len(ids))
	for i, id := range ids {
		var err error
		if tickets[i], err = view.Ticket(id); err != nil {
			return toll, err
		}
	}
	for i, t := range tickets {
		done, commits := t.State == ticket.Done, count(t.Title)
		require(done == slices.Contains(tree, fmt.Sprint("own-", i)) && (commits == 1) == done && commits <= 1, "%s is %s with %d commits on the target", t.Title, t.State, commits)
		beaten := fates[i].rival >= 0 && tickets[fates[i].rival].State == ticket.Done
		switch {
		case t.State == ticket.Cancelled || slices.Contains(s.lines("cancelled"), t.ID):
			toll.Cancelled++
			require(!done, "%s landed though it was cancelled", t.Title)
		case fates[i].bad || beaten:
			toll.Returned++
			require(t.Returned == ticket.RedGate || t.Returned == ticket.Conflict, "%s cannot land, yet is %s and was not returned", t.Title, t.State)
		default:
			toll.Landed++
			require(done, "%s is good, yet is %s (%s)", t.Title, t.State, t.Returned)
		}
	}
	verified, _ := s.Sh("gitrig landing verify || true")
	for line := range strings.Lines(verified) {
		require(strings.Contains(line, "Outside") || strings.Contains(line, "landed by the rig"), "verify names %s", line)
	}
	return toll, errors.Join(broken...)
}
