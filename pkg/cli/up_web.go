package cli

import (
	"github.com/spf13/cobra"

	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/web"
)

// upWeb starts the page. The rig works without it, so a failure is only reported.
func (a *app) upWeb(cmd *cobra.Command, l *ledger.Ledger) {
	address, err := web.Start(cmd.Context(), l.Home)
	if err == nil {
		err = a.announcePage(l.Home, address)
	}
	if err != nil {
		a.progress("The page is not running (%v). `gitrig web` tries again.", err)
	}
}

func downWeb(h home.Rig) { web.Stop(h) }
