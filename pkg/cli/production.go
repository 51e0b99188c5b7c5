package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/production"
)

func productionCommands(a *app) []*cobra.Command {
	return []*cobra.Command{group("production", "Run what the production policy allows, and make a server enforce it", "  gitrig production run restart web",
		productionList(a), productionRun(a), productionServe(a), productionKey(a))}
}

func productionList(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "list", Short: "List the operations in the policy, and who may run each", Example: "  gitrig production list", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := a.home()
			if err != nil {
				return err
			}
			policy, doc := production.Read(h.Live(), production.PolicyFile)
			if err := doc.Faults.Err(); err != nil {
				return err
			}
			rows := [][]string{{"OPERATION", "ALLOWED", "ABOUT"}}
			for _, op := range policy.Sorted() {
				rows = append(rows, []string{op.Usage(), string(op.Allow), op.About})
			}
			return a.show(policy.Operations, func() { a.table(rows) })
		},
	})
}

func productionRun(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run OPERATION [ARG...]", Short: "Run an allowed operation as helm, and journal its output", Example: "  gitrig production run restart web", Args: cobra.MinimumNArgs(1),
		Long: "Run an allowed operation, and journal it with its output. Only helm and the operator may. Anything that the policy\ndoes not allow exits 4, and an operation that fails exits 1.",
		RunE: func(cmd *cobra.Command, words []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			outcome, err := production.Run(cmd.Context(), l, actor, words)
			if outcome.Output != "" {
				a.say("%s", strings.TrimSuffix(outcome.Output, "\n"))
			}
			if err == nil && outcome.Status != 0 {
				return fault.Failed.Errorf("%s ended with status %d; its log is %s", words[0], outcome.Status, outcome.Log)
			}
			return err
		},
	}
	return cmd
}

func productionServe(a *app) *cobra.Command {
	var policy string
	cmd := &cobra.Command{
		Use: "serve --policy FILE", Short: "Be the forced command of helm's SSH key, on the server", Example: "  gitrig production serve --policy /etc/gitrig/policy.yaml", Args: cobra.NoArgs,
		Long: "Be the forced command of helm's SSH key. It runs the operation in SSH_ORIGINAL_COMMAND if the policy allows it, with\nno shell, and passes on its exit code. It needs no rig.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := production.Serve(cmd.Context(), policy, os.Getenv("SSH_ORIGINAL_COMMAND"), a.stdout, a.stderr)
			if err != nil || status == 0 {
				return err
			}
			return exitStatus(status)
		},
	}
	cmd.Flags().StringVar(&policy, "policy", "", "the server's copy of the policy `file`")
	_ = cmd.MarkFlagRequired("policy")
	return cmd
}

func productionKey(a *app) *cobra.Command {
	var program, policy string
	cmd := &cobra.Command{
		Use: "key PUBLIC-KEY-FILE", Short: "Print the authorized_keys line that holds helm's key to the policy", Args: cobra.ExactArgs(1),
		Long: "Print the authorized_keys line that holds helm's key to the policy. Copy gitrig and production/policy.yaml to the\n" +
			"server, where helm's account cannot write them, and add this line to that account's authorized_keys.",
		Example: "  gitrig production key ~/.ssh/helm.pub",
		RunE: func(_ *cobra.Command, args []string) error {
			key, err := a.readFile("the public key", args[0])
			if err != nil {
				return err
			}
			line, err := production.AuthorizedKey(key, program, policy)
			return a.sayIfDone(err, "%s", line)
		},
	}
	cmd.Flags().StringVar(&program, "program", "/usr/local/bin/gitrig", "gitrig's `path` on the server")
	cmd.Flags().StringVar(&policy, "policy", "/etc/gitrig/policy.yaml", "the policy's `path` on the server")
	return cmd
}
