package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/doctor"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/text"
)

func doctorCommands(a *app) []*cobra.Command {
	opts := doctor.Options{Progress: a.stderr}
	cmd := a.withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Try all that the rig needs, and give the remedy for each failure",
		Long: "Try all that the rig needs, and give the remedy for each failure. It exits 1 if there is one.\n\n" +
			"It sends one short message to one seat of each provider, which costs a model turn. With the rig down, or with no\n" +
			"rig yet, it starts a throw-away seat for that.",
		Example: "  gitrig doctor\n  gitrig doctor --quick --repair",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd, opts) },
	})
	cmd.Flags().BoolVar(&opts.Repair, "repair", false, "mend STATE, keeping hand edits aside")
	cmd.Flags().BoolVar(&opts.Quick, "quick", false, "send no message, so ask no model")
	trial := &cobra.Command{
		Use: doctor.TrialCommand + " DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return doctor.RunTrial(cmd.Context(), args[0]) },
	}
	probe := &cobra.Command{
		Use: doctor.ProbeCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return json.NewEncoder(a.stdout).Encode(doctor.Probe(cmd.Context()))
		},
	}
	return []*cobra.Command{cmd, trial, probe}
}

func (a *app) doctor(cmd *cobra.Command, opts doctor.Options) error {
	h, err := a.operatorHome(cmd)
	if fault.Is(err, fault.NotFound) && a.rigName == "" && os.Getenv("GITRIG_RIG") == "" {
		h, err = home.Named("none") // there is no rig at all, so none has this name
	}
	if err != nil {
		return err
	}
	// An interrupted doctor still ends its trial seats and withdraws its messages.
	ctx, stop := undoable(cmd)
	defer stop()
	var findings []doctor.Finding
	failures := 0
	doctor.Run(ctx, h, opts, func(f doctor.Finding) {
		if findings = append(findings, f); f.Verdict == doctor.Unhealthy {
			failures++
		}
		if !a.json {
			a.say("%-4s  %s: %s", f.Verdict, f.Check, strings.ReplaceAll(strings.TrimSpace(f.Text), "\n", "\n      "))
		}
	})
	if err := a.show(findings, func() {}); err != nil || failures == 0 {
		return err
	}
	return fmt.Errorf("%s failed", text.Count(failures, "check"))
}
