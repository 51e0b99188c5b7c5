package cli

import (
	"github.com/spf13/cobra"

	"gitrig/pkg/control"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/page"
)

// upWeb starts the page, and prints a link to it.
func (a *app) upWeb(cmd *cobra.Command, l *ledger.Ledger) {
	if address := a.startWeb(cmd, l); address != "" {
		if err := a.announcePage(l.Home, address); err != nil {
			a.progress("The page has no sign-in link (%v). `gitrig web` tries again.", err)
		}
	}
}

// startWeb starts the page of a rig that is up, and returns its address, if any. It prints no token, so its output
// may go to a log. The rig works without the page, so a failure is only reported.
func (a *app) startWeb(cmd *cobra.Command, l *ledger.Ledger) string {
	if _, up := control.Wanted(l.Home); !up {
		return ""
	}
	address, err := page.Start(cmd.Context(), l.Home)
	if err != nil {
		a.progress("The page is not running (%v). `gitrig web` tries again.", err)
	}
	return address
}

// downWeb ends the page. The rest of the rig goes down whatever comes of it.
func (a *app) downWeb(h home.Rig) {
	if err := page.Stop(h); err != nil {
		a.progress("The page may still be running (%v). `gitrig down` tries again.", err)
	}
}
