package cli

import (
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/suite"
	"gitrig/pkg/text"
)

func suiteCommands(a *app) []*cobra.Command {
	var request suite.Request
	var target bool
	cmd := a.withJSON(&cobra.Command{
		Use: "e2e SUITE", Short: "Start one of the project's long suites, and return at once", Args: cobra.ExactArgs(1),
		Long: "Start one of the project's suites in a tmux session of its own, and return at once. A seat that holds a ticket tests\n" +
			"its committed work, and is mailed the result. Otherwise the target branch is tested. While another run has the lock, it exits 3.",
		Example: "  gitrig e2e smoke",
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			if request.Suite = args[0]; !target && request.Ticket == "" {
				if request.Ticket, err = suite.OwnWork(cmd.Context(), l, actor); err != nil {
					return err
				}
			}
			run, err := suite.Launch(cmd.Context(), l, actor, request)
			if err != nil {
				return err
			}
			return a.show(run, func() { a.say("started %s; its log is %s", run, run.Log) })
		},
	})
	cmd.Flags().StringVar(&request.Project, "project", "", "the suite's project, if the rig has several")
	cmd.Flags().StringVar(&request.Ticket, "ticket", "", "test the branch of the ticket with this `id`")
	cmd.Flags().BoolVar(&target, "target", false, "test the target branch, whatever the seat holds")
	cmd.MarkFlagsMutuallyExclusive("ticket", "target")
	cmd.AddCommand(suiteList(a), suiteFollow(a), suiteCancel(a))
	return []*cobra.Command{cmd, suitePane(a)}
}

func suiteList(a *app) *cobra.Command {
	var limit int
	cmd := a.withJSON(&cobra.Command{
		Use: "list", Short: "List runs, newest first", Example: "  gitrig e2e list", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, view, err := a.view("")
			if err != nil {
				return err
			}
			runs, err := suite.List(view, limit)
			if err != nil {
				return err
			}
			rows := [][]string{{"RUN", "SUITE", "RESULT", "STARTED", "COMMIT", "BY", "LOG"}}
			for _, run := range runs {
				rows = append(rows, []string{strconv.Itoa(run.ID), run.Suite, string(run.Result), stamp(run.Started), git.Short(run.Commit), run.By, run.Log})
			}
			return a.show(runs, func() { a.table(rows) })
		},
	})
	cmd.Flags().IntVar(&limit, "limit", 20, "at most this many")
	return cmd
}

// safeWriter passes on output with nothing in it that could steer a terminal.
type safeWriter struct{ to io.Writer }

func (w safeWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, text.Safe(string(p)))
	return len(p), err
}

func suiteFollow(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "follow [RUN]", Short: "Print a run's log as it grows; exit 0 if the run passes", Example: "  gitrig e2e follow 12", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, _, err := a.open()
			if err != nil {
				return err
			}
			run, err := suite.Follow(cmd.Context(), l, strings.Join(args, ""), safeWriter{a.stdout})
			if err == nil && run.Result != suite.Passed {
				return fault.Failed.Errorf("the %s: %s", run, run.Result)
			}
			return err
		},
	}
}

func suiteCancel(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "cancel [RUN]", Short: "End a run and all that it started", Example: "  gitrig e2e cancel", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			run, err := suite.Cancel(cmd.Context(), l, actor, strings.Join(args, ""))
			return a.sayIfDone(err, "the %s: %s", run, run.Result)
		},
	}
}

func suitePane(a *app) *cobra.Command {
	return &cobra.Command{Use: suite.Command + " RUN", Hidden: true, Args: cobra.ExactArgs(1), RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, args []string) error {
		id, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		ctx, stop := undoable(cmd)
		defer stop()
		return suite.Execute(ctx, l, id, a.stdout)
	})}
}
