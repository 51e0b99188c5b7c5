package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/page"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/token"
	"gitrig/pkg/web"
)

func webCommand(a *app) *cobra.Command {
	var listen string
	var background bool
	cmd := &cobra.Command{
		Use:   "web [--listen ADDR:PORT]",
		Short: "Serve the rig's page, and print its address and a sign-in link",
		Long: "Serve the board, the numbers, the settings and the API until Ctrl-C. If the port is taken, a free one is used.\n" +
			"If `gitrig up` has started the page already, and --listen is not given, this prints a new link to that one and exits.",
		Example: "  gitrig web\n  gitrig web --listen 127.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.operatorHome(cmd)
			if err != nil {
				return err
			}
			if address, running := page.Running(h); running && listen == "" && !background {
				return a.announcePage(h, address)
			}
			ctx, stop := undoable(cmd)
			defer stop()
			server, err := web.Listen(h, cmp.Or(listen, web.DefaultAddress))
			if err != nil {
				return err
			}
			if server.Exposed() {
				a.progress("Other machines can reach this address, and tokens cross the network unencrypted. Prefer an SSH tunnel or a TLS proxy.")
			}
			if background {
				return server.ServeInBackground(ctx)
			}
			if err := a.announcePage(h, server.Address()); err != nil {
				return err
			}
			return server.Serve(ctx)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `address` to serve on (default "+web.DefaultAddress+")")
	cmd.Flags().BoolVar(&background, page.BackgroundFlag, false, "")
	cmd.Flags().Lookup(page.BackgroundFlag).Hidden = true
	return cmd
}

func (a *app) announcePage(h home.Rig, address string) error {
	link, err := web.SignInLink(h, address, rig.Operator)
	if err == nil {
		a.say("Page:    %s\nSign in: %s", address, link)
	}
	return err
}

func tokenCommand(a *app) *cobra.Command {
	var life time.Duration
	var list bool
	var revoke string
	cmd := a.withJSON(&cobra.Command{
		Use:   "token USER [--expires 168h] | --list | --revoke ID|USER",
		Short: "Print a token for the page and its API, or list or revoke tokens",
		Long: "A token sees its user's environments and seats, the board and the numbers.\n" +
			"Only the user `operator` may answer questions and install.",
		Example: "  curl -H \"Authorization: Bearer $(gitrig token operator)\" http://127.0.0.1:7434/api/environments\n  gitrig token --revoke ada",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := a.operatorHome(cmd)
			switch {
			case err != nil:
				return err
			case (len(args) == 1) == (list || revoke != ""):
				return fault.Invalid.Errorf("give either a user, as in `gitrig token %s`, or --list, or --revoke", rig.Operator)
			case list:
				return a.showGrants(token.List(h))
			case revoke != "":
				n, err := token.Revoke(h, revoke)
				if err == nil {
					a.say("Revoked %s.", text.Count(n, "token"))
				}
				return err
			}
			issued, err := token.Issue(h, args[0], life)
			if err != nil {
				return err
			}
			return a.show(map[string]string{"token": issued}, func() { a.say("%s", issued) })
		},
	})
	durationFlag(cmd, &life, "expires", token.DefaultLife, "how long the token lasts")
	cmd.Flags().BoolVar(&list, "list", false, "list the tokens that are good")
	cmd.Flags().StringVar(&revoke, "revoke", "", "revoke the token with this `id`, or all of a user's")
	cmd.MarkFlagsMutuallyExclusive("expires", "list", "revoke")
	return cmd
}

func (a *app) showGrants(grants []token.Grant) error {
	return a.show(grants, func() {
		rows := [][]string{{"ID", "USER", "ISSUED", "EXPIRES"}}
		for _, g := range grants {
			rows = append(rows, []string{g.ID, g.User, g.Issued.Local().Format(time.DateTime), g.Expires.Local().Format(time.DateTime)})
		}
		a.table(rows)
	})
}
