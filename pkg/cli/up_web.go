package cli

import (
	"github.com/spf13/cobra"

	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
)

func (a *app) upWeb(*cobra.Command, *ledger.Ledger) {}

func downWeb(home.Rig) {}
