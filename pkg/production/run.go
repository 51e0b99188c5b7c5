package production

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// The journal's record of production. An operation is recorded before it runs, so none can run unrecorded.
const (
	Begun  journal.Kind = "production.begun"
	Ran    journal.Kind = "production.ran"
	Denied journal.Kind = "production.denied"
)

// DoorVerb is the call by which a confined helm runs an operation. The key stays outside its sandbox.
const DoorVerb = "production"

// Outcome is how an operation ended.
type Outcome struct {
	Status int    `json:"status"`
	Output string `json:"output"` // its end, if it is long
	Log    string `json:"log"`
}

const keptOutput = 256 << 10

// Run runs an allowed operation for helm, or for the operator, and journals it with its output.
func Run(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, words []string) (outcome Outcome, err error) {
	if door.Confined() {
		err = door.Call(ctx, door.Own(), DoorVerb, words, &outcome)
		return outcome, err
	}
	live, err := l.Live()
	if err != nil {
		return outcome, err
	}
	policy, doc := Read(live.Dir, PolicyFile)
	if err := doc.Faults.Err(); err != nil {
		return outcome, err
	}
	op, denial := policy.Permit(words)
	if helm, _ := live.Helm(); actor.IsSeat() && actor.Name != helm.Name {
		denial = fault.Refused.Errorf("only helm reaches production, and %s is not helm: mail helm, or file a ticket", actor.Name)
	}
	line := shellquote.Join(words...)
	if denial != nil {
		_, err := record(l, actor, journal.Entry{Kind: Denied, Text: line})
		return outcome, errors.Join(denial, err)
	}
	number, err := record(l, actor, journal.Entry{Kind: Begun, Text: line})
	if err != nil {
		return outcome, err
	}
	argv := slices.Concat(op.Run, words[1:])
	if len(policy.SSH) > 0 {
		// ssh sends one string. Serve splits it again, and no shell sees it.
		argv = append(slices.Clone(policy.SSH), line)
	}
	outcome.Log = l.Home.Logs("production", fmt.Sprintf("%d-%s.log", number, op.Name))
	outcome.Status, err = runLogged(ctx, op, live.Dir, argv, outcome.Log)
	outcome.Output = strings.ToValidUTF8(landing.EndOfLog(outcome.Log, keptOutput), "\uFFFD")
	_, unrecorded := record(l, actor, journal.Entry{
		Kind: Ran, Text: fmt.Sprintf("%s: status %d: %s", line, outcome.Status, text.Tail(outcome.Output, 3)),
		Data: map[string]string{"operation": op.Name, "status": strconv.Itoa(outcome.Status), "log": outcome.Log},
	})
	return outcome, errors.Join(err, unrecorded)
}

func record(l *ledger.Ledger, actor ledger.Actor, entry journal.Entry) (number int64, err error) {
	err = l.Update(actor, func(c *ledger.Change) error {
		number = c.Log(entry)
		return nil
	})
	return number, err
}

func runLogged(ctx context.Context, op Operation, dir string, argv []string, path string) (int, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return -1, err
	}
	log, err := os.Create(path)
	if err != nil {
		return -1, err
	}
	defer log.Close()
	return op.execute(ctx, dir, argv, log, log)
}

// execute leaves running whatever the operation leaves running, such as a service that it has restarted.
func (op Operation) execute(ctx context.Context, dir string, argv []string, out, errs io.Writer) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, op.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, rig.ExpandHome(argv[0]), argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, out, errs, proc.Grace
	cmd.Env = slices.DeleteFunc(os.Environ(), proc.IsMark)
	err := cmd.Run()
	if ctx.Err() != nil {
		return -1, fmt.Errorf("%s was stopped before it ended; its `timeout` is %s", op.Name, op.Timeout)
	}
	if cmd.ProcessState == nil {
		return -1, fmt.Errorf("%s could not start: %w; mend it in the production policy", op.Name, err)
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Serve is the forced command of helm's key. It runs what the client asked for if the policy at path allows it.
func Serve(ctx context.Context, path, asked string, out, errs io.Writer) (status int, err error) {
	policy, doc := Read(filepath.Dir(path), filepath.Base(path))
	if err := doc.Faults.Err(); err != nil {
		return 0, err
	}
	words, err := shellquote.Split(asked)
	if err != nil {
		return 0, fault.Refused.Errorf("the command is denied, as its quoting is broken: %w", err)
	}
	op, err := policy.Permit(words)
	if err != nil {
		return 0, err
	}
	return op.execute(ctx, filepath.Dir(path), slices.Concat(op.Run, words[1:]), out, errs)
}

// AuthorizedKey returns the line for the server's authorized_keys that ties a public key to Serve and to nothing else.
func AuthorizedKey(publicKey, program, policy string) (string, error) {
	key := strings.TrimSpace(publicKey)
	kind, _, _ := strings.Cut(key, " ")
	if strings.Contains(key, "\n") || len(strings.Fields(key)) < 2 || !strings.HasPrefix(kind, "ssh-") && !strings.HasPrefix(kind, "ecdsa-") && !strings.HasPrefix(kind, "sk-") {
		return "", fault.Invalid.Errorf("that is not one SSH public key: give the file that ends in .pub")
	}
	if !filepath.IsAbs(program) || !filepath.IsAbs(policy) || strings.ContainsAny(program+policy, "\"\\\r\n") {
		return "", fault.Invalid.Errorf("--program and --policy must be absolute paths on the server, with no double quote or backslash")
	}
	return fmt.Sprintf(`restrict,command="%s" %s`, shellquote.Join(program, "production", "serve", "--policy", policy), key), nil
}
