package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/openrig"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/watch"
)

// runOpenRig answers as OpenRig's command line does, when gitrig is run under that name.
func runOpenRig(a *app, args []string) (code int, handled bool) {
	if filepath.Base(args[0]) != rig.OpenRigCommand {
		return 0, false
	}
	root := newOpenRigRoot(a)
	root.SetArgs(args[1:])
	return a.exitCode(root.Execute()), true
}

func newOpenRigRoot(a *app) *cobra.Command {
	o := &openRigApp{app: a}
	root := otherVerbs(&cobra.Command{Use: rig.OpenRigCommand, Short: "OpenRig's daily commands, on gitrig", SilenceErrors: true, SilenceUsage: true})
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fault.Invalid.Errorf("%w: `%s --help` lists the flags that work here", err, cmd.CommandPath())
	})
	root.AddCommand(o.whoami(), o.ps(), o.send(), o.broadcast(), o.capture(), o.queue())
	return root
}

// otherVerbs makes a group answer each verb that it lacks with what to use instead.
func otherVerbs(group *cobra.Command) *cobra.Command {
	group.Args, group.DisableFlagParsing = cobra.ArbitraryArgs, true
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || strings.HasPrefix(args[0], "-") {
			return cmd.Help()
		}
		return fault.Invalid.Errorf("this rig runs on gitrig, which has no `%s %s`: use %s", cmd.CommandPath(), args[0], instead(cmd.CommandPath()+" "+args[0]))
	}
	return group
}

func instead(verb string) string {
	switch strings.TrimPrefix(verb, rig.OpenRigCommand+" ") {
	case "up", "start", "launch", "restore", "daemon":
		return "`gitrig status` to look; the operator runs `gitrig up` and `gitrig relaunch SEAT`"
	case "down", "snapshot":
		return "`gitrig status` to look; the operator runs `gitrig drain start REASON` and `gitrig down`"
	case "add", "remove", "expand", "shrink", "grow":
		return "`gitrig seats list` to look; the operator runs `gitrig seats add` and `gitrig seats remove`"
	case "status", "seat", "heartbeat":
		return "`gitrig status`"
	case "doctor", "preflight":
		return "`gitrig doctor`"
	case "spec", "specs", "agent":
		return "`gitrig check`"
	case "transcript":
		return "`rig capture SEAT --lines 200`, or `gitrig log`"
	case "context":
		return "`gitrig gauges`"
	case "compact":
		return "nothing: the rig gives a large idle session a fresh start by itself"
	case "watchdog":
		return "a file in the rig's watchdogs/, which the operator installs"
	case "chatroom", "stream":
		return "`rig broadcast TEXT`, or `gitrig ticket note ID TEXT`"
	case "workflow":
		return "`gitrig ticket new TITLE --after ID`"
	case "queue transitions":
		return "`gitrig why TICKET`, with the `ticket` of `rig queue show`"
	case "queue whoami", "queue overdue":
		return "`rig queue list --mine`"
	case "queue fallback":
		return "`rig queue handoff ID --to SEAT`"
	}
	return "`rig --help` for the verbs that work here, and `gitrig --help` for gitrig's own"
}

// openRigApp is app with what each of OpenRig's verbs needs.
type openRigApp struct {
	*app
	openrig.Book
	ledger *ledger.Ledger
	caller ledger.Actor
	// claimed is who a flag says is acting.
	claimed string
}

// verb builds a command that runs once the rig is open.
func (o *openRigApp) verb(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) (err error) {
		if o.ledger, o.caller, err = o.open(); err != nil {
			return err
		}
		if o.Rig, err = o.ledger.Live(); err != nil {
			return err
		}
		if o.Spec, err = o.Rig.Spec(); err != nil {
			return err
		}
		o.Name = o.ledger.Home.Name
		switch name, err := o.Resolve(cmp.Or(o.claimed, o.Address(o.caller.Name))); {
		case err != nil:
			return err
		case name == o.caller.Name:
		case o.caller.IsSeat():
			return fault.Refused.Errorf("you are %s, and cannot act as %s: leave that flag out", o.Address(o.caller.Name), o.claimed)
		default:
			o.caller = ledger.Actor{Name: name, ByOperator: true}
		}
		return run(cmd, args)
	}}
}

// accept gives a command flags of OpenRig's that ask for what gitrig does anyway.
func accept(cmd *cobra.Command, names ...string) *cobra.Command {
	for _, name := range names {
		name, short, _ := strings.Cut(name, ",")
		cmd.Flags().BoolP(name, short, false, "accepted, and changes nothing here")
	}
	return cmd
}

// audience is the flags that choose several seats.
type audience struct {
	rig, pod string
	named    []string
}

func (f *audience) bind(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.rig, "rig", "", "every seat of this `rig`")
	cmd.Flags().StringVar(&f.pod, "pod", "", "every seat of this `pod`")
	return cmd
}

func (o *openRigApp) checkRig(name string) error {
	if !o.IsRig(name) {
		return fault.NotFound.Errorf("--rig %s: a seat reaches only its own rig, %s", name, o.Spec.Name)
	}
	return nil
}

// seats returns those that are named, or else those of the pod or the rig that pass a test.
func (o *openRigApp) seats(f audience, keep func(rig.Seat) bool) (names []string, err error) {
	for _, address := range f.named {
		name, err := o.Resolve(address)
		if name == rig.Operator {
			err = fault.Refused.Errorf("the operator has no terminal here: ask with `rig queue create --destination %s --summary QUESTION --evidence-ref FACTS --body TEXT`", address)
		}
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	for _, s := range o.Rig.Seats {
		if m, listed := o.Spec.Member(s.Name); len(f.named) == 0 && keep(s) && (f.pod == "" || listed && m.Pod.ID == f.pod) {
			names = append(names, s.Name)
		}
	}
	if len(names) == 0 {
		return nil, fault.NotFound.Errorf("no other seat matches: `rig ps --nodes` lists the seats and their pods")
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), o.checkRig(f.rig)
}

// outcome is what became of one seat's part in a send or a capture.
type outcome struct {
	OK       bool    `json:"ok"`
	Session  string  `json:"sessionName"`
	Verified *bool   `json:"verified,omitempty"`
	Content  *string `json:"content,omitempty"`
	Lines    int     `json:"lines,omitempty"`
	Error    string  `json:"error,omitempty"`
}

// verifyPatience is short, as a busy seat takes mail only after its turn and two seats could wait for each other.
const verifyPatience = 10 * time.Second

func (o *openRigApp) mail(cmd *cobra.Command, to audience, message string, verify bool) ([]outcome, error) {
	names, err := o.seats(to, func(s rig.Seat) bool { return s.Name != o.caller.Name && s.Provider != rig.Shell && s.Disabled == "" })
	if err != nil {
		return nil, err
	}
	reply, err := o.ledger.Do(cmd.Context(), o.caller, ledger.Send{To: names, Text: message})
	if err != nil {
		return nil, err
	}
	var verified *bool
	if verify {
		err := watch.Delivery(cmd.Context(), o.ledger, reply.Numbers, verifyPatience)
		if verified = new(err == nil); err != nil && !fault.Is(err, fault.NotYet) {
			return nil, err
		}
	}
	var sent []outcome
	for _, name := range names {
		sent = append(sent, outcome{OK: true, Session: o.Address(name), Verified: verified})
	}
	return sent, nil
}

func (o *openRigApp) showSent(sent []outcome, single bool) error {
	var result any = map[string]any{"total": len(sent), "sent": len(sent), "failed": 0, "results": sent}
	if single {
		result = sent[0]
	}
	return o.show(result, func() {
		for _, s := range sent {
			if s.Verified != nil && *s.Verified {
				o.say("Delivered to %s", s.Session)
			} else {
				o.say("Stored for %s, which gets it when it is next idle. Do not send it again.", s.Session)
			}
		}
	})
}

func (o *openRigApp) send() *cobra.Command {
	var to audience
	var verify bool
	cmd := o.verb("send SEAT TEXT", "Mail a seat", cobra.RangeArgs(1, 2), func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 {
			to.named = append(to.named, args[0])
		} else if to.rig+to.pod == "" && len(to.named) == 0 {
			return fault.Invalid.Errorf("give a seat and a text, or a text with --to, --pod or --rig")
		}
		sent, err := o.mail(cmd, to, args[len(args)-1], verify)
		if err != nil {
			return err
		}
		return o.showSent(sent, len(args) == 2 && len(sent) == 1)
	})
	cmd.Flags().StringSliceVar(&to.named, "to", nil, "these `seats`")
	cmd.Flags().BoolVar(&verify, "verify", false, "wait up to 10 s for the acknowledgement")
	cmd.Flags().String("wait-for-idle", "", "accepted: mail always waits for an idle seat")
	return accept(to.bind(cmd), "raw", "force")
}

func (o *openRigApp) broadcast() *cobra.Command {
	var to audience
	return accept(to.bind(o.verb("broadcast TEXT", "Mail every other seat, or a pod", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		sent, err := o.mail(cmd, to, args[0], false)
		if err != nil {
			return err
		}
		return o.showSent(sent, false)
	})), "force")
}

func (o *openRigApp) capture() *cobra.Command {
	var from audience
	var lines int
	cmd := o.verb("capture [SEAT]", "Print the end of a seat's screen", cobra.MaximumNArgs(1), func(cmd *cobra.Command, args []string) error {
		from.named, lines = args, max(lines, 1)
		names, err := o.seats(from, func(rig.Seat) bool { return true })
		if err != nil {
			return err
		}
		var results []outcome
		for _, name := range names {
			content, err := o.screenEnd(cmd, name, lines)
			result := outcome{OK: err == nil, Session: o.Address(name), Content: &content, Lines: lines}
			if len(args) == 1 {
				if err != nil {
					return err
				}
				return o.show(result, func() { o.say("%s", content) })
			} else if err != nil {
				result.Error = err.Error()
			}
			results = append(results, result)
		}
		return o.show(map[string]any{"results": results}, func() {
			for _, r := range results {
				o.say("--- %s ---\n%s", r.Session, cmp.Or(r.Error, *r.Content))
			}
		})
	})
	cmd.Flags().IntVar(&lines, "lines", 20, "how many")
	return from.bind(cmd)
}

func (o *openRigApp) screenEnd(cmd *cobra.Command, name string, lines int) (string, error) {
	panes, id, err := o.pane(cmd.Context(), name)
	if err != nil {
		return "", err
	}
	screen, err := panes.Screen(cmd.Context(), id, lines)
	return text.Tail(screen.Text, lines), err
}
