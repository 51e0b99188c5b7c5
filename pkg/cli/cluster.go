package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"gitrig/pkg/cluster"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/node"
)

// clusterCommands are all hidden: Nomad's jobs run them, and `attach` does.
func clusterCommands(a *app) []*cobra.Command {
	onNode := func(use string, arguments int, run func(context.Context, *node.Node, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Hidden: true, Args: cobra.ExactArgs(arguments), RunE: func(cmd *cobra.Command, args []string) error {
			n, err := node.Own()
			if err != nil {
				return err
			}
			return run(cmd.Context(), n, args)
		}}
	}
	root := &cobra.Command{Use: nomad.NodeCommand, Hidden: true}
	root.AddCommand(
		&cobra.Command{Use: cluster.RunCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
			defer stop()
			return node.Run(ctx)
		}},
		&cobra.Command{Use: nomad.ViewCommand + " ADDRESS PANE", Hidden: true, Args: cobra.ExactArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.operatorOnly(cmd); err != nil {
				return err
			}
			client, err := nomad.New(args[0])
			if err != nil {
				return err
			}
			return nomad.Host{Client: client}.View(cmd.Context(), args[1])
		}},
		onNode(nomad.CallCommand, 0, func(ctx context.Context, n *node.Node, _ []string) error { return n.Answer(ctx, a.stdin, a.stdout) }),
		onNode(node.EnterCommand, 0, func(_ context.Context, n *node.Node, _ []string) error { return n.Enter() }),
		onNode(nomad.AttachCommand+" PANE TERM", 2, func(ctx context.Context, n *node.Node, args []string) error { return n.Attach(ctx, args[0], args[1]) }),
		onNode(node.UploadCommand+" SOURCE", 1, func(ctx context.Context, n *node.Node, args []string) error {
			return n.Upload(ctx, args[0], a.stdin, a.stdout)
		}),
	)
	return []*cobra.Command{root}
}
