package cli

import (
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/clock"
	"gitrig/pkg/git"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

func landingCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		group("landing", "See and steer the merge train", "  gitrig landing status",
			landingStatusCommand(a), landingTakeCommand(a), landingReleaseCommand(a), landingApproveCommand(a), landingRetryCommand(a), landingVerifyCommand(a)),
		gateCommand(a),
	}
}

func withProject(cmd *cobra.Command, project *string) *cobra.Command {
	cmd.Flags().StringVar(project, "project", "", "the project's `name`, where the rig has several")
	return cmd
}

func landingStatusCommand(a *app) *cobra.Command {
	var project string
	return withProject(a.withJSON(&cobra.Command{
		Use: "status", Short: "Show each project's landing slot, its gate runs and the tickets that wait", Args: cobra.NoArgs,
		Example: "  gitrig landing status\n  gitrig landing status --project shop --json",
		RunE: func(*cobra.Command, []string) error {
			l, _, err := a.open()
			if err != nil {
				return err
			}
			all, err := landing.Statuses(l, project)
			if err != nil {
				return err
			}
			return a.show(all, func() {
				for _, s := range all {
					a.sayTrain(s)
				}
			})
		},
	}), &project)
}

func (a *app) sayTrain(s landing.Status) {
	slot := "the landing slot is free"
	if s.Slot != nil {
		slot = s.Slot.Describe(clock.Now())
	}
	a.say("%s: %s", s.Project, slot)
	if doing := s.Doing(); doing != "" {
		a.say("  %s", doing)
	}
	a.say("  %s waiting; up to %d go in one gate run; %s so far", text.Count(len(s.Queue), "ticket"), s.Batch, text.Count(s.Flakes, "flake"))
	if len(s.Queue) == 0 {
		return
	}
	rows := [][]string{{"TICKET", "COMMIT", "TITLE", "WAITS FOR"}}
	for _, t := range s.Queue {
		if t.Reason == s.Waiting {
			t.Reason = "the same"
		}
		rows = append(rows, []string{t.ID, git.Short(t.Commit), text.Clip(t.Title, 50), t.Reason})
	}
	a.table(rows)
}

// sayReply applies a request and prints what came of it.
func (a *app) sayReply(cmd *cobra.Command, request ledger.Request) error {
	reply, err := a.do(cmd, request)
	if err == nil {
		a.say("%s", reply.Text)
	}
	return err
}

func landingTakeCommand(a *app) *cobra.Command {
	var request ledger.TakeSlot
	cmd := &cobra.Command{
		Use: "take", Short: "Take the landing slot, so that the rig leaves the target branch alone for a time", Args: cobra.NoArgs,
		Example: "  gitrig landing take --for 30m",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.sayReply(cmd, request) },
	}
	durationFlag(cmd, &request.For, "for", 15*time.Minute, "the `time` after which the slot is free again")
	return withProject(cmd, &request.Project)
}

func landingReleaseCommand(a *app) *cobra.Command {
	var request ledger.ReleaseSlot
	cmd := &cobra.Command{
		Use: "release", Short: "Give the landing slot back", Args: cobra.NoArgs,
		Example: "  gitrig landing release",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.sayReply(cmd, request) },
	}
	cmd.Flags().BoolVar(&request.Force, "force", false, "free it from any holder (operator only)")
	return withProject(cmd, &request.Project)
}

func landingApproveCommand(a *app) *cobra.Command {
	var request landing.Approve
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Let a ticket land that changes paths which need your own approval", Args: cobra.ExactArgs(1),
		Example: "  gitrig landing approve k3f9xq",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.operatorOnly(cmd); err != nil {
				return err
			}
			request.ID = args[0]
			return a.sayReply(cmd, request)
		},
	}
	cmd.Flags().StringVar(&request.Commit, "commit", "", "refuse unless the ticket is still at this `commit`")
	return cmd
}

func landingRetryCommand(a *app) *cobra.Command {
	var request landing.Retry
	return withProject(&cobra.Command{
		Use: "retry", Short: "Forget failed gates and refused pushes, and try again now", Args: cobra.NoArgs,
		Example: "  gitrig landing retry",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.operatorOnly(cmd); err != nil {
				return err
			}
			return a.sayReply(cmd, request)
		},
	}, &request.Project)
}

func gateCommand(a *app) *cobra.Command {
	var trial landing.Trial
	return withProject(a.withJSON(&cobra.Command{
		Use: "gate COMMIT", Short: "Run the project's gate on a commit of your clone, and keep the log", Args: cobra.ExactArgs(1),
		Example: "  gitrig gate HEAD",
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			live, err := l.Live()
			if err != nil {
				return err
			}
			if trial.Dir, err = os.Getwd(); err != nil {
				return err
			}
			ctx, stop := undoable(cmd)
			defer stop()
			// An agent pays for all that it reads, so it gets only the end of a failure.
			quiet := insideSeat() != ""
			if trial.Actor, trial.Revision, trial.Output = actor, args[0], io.Discard; !quiet {
				trial.Output = safeWriter{a.stderr}
			}
			trial.Waits = func(why string) { a.progress("waiting, as %s", why) }
			run, err := trial.Run(ctx, l.Home, live)
			if err != nil {
				return err
			}
			if quiet && run.Verdict != landing.Passed {
				a.progress("%s", landing.QuoteLog(run.Log))
			}
			err = a.show(run, func() { a.say("The gate on %s %s. The log is %s", git.Short(run.Commit), run.Outcome(), run.Log) })
			if err == nil && run.Verdict != landing.Passed {
				return exitStatus(1)
			}
			return err
		},
	}), &trial.Project)
}
