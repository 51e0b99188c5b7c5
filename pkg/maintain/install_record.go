package maintain

import (
	"fmt"

	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

// Installed is the journal's record of an install.
const Installed journal.Kind = "rig.installed"

func recordInstall(h home.Rig, actor string, plan Plan) error {
	l, err := ledger.Open(h, nil)
	if err != nil {
		return err
	}
	return l.Update(ledger.Actor{Name: actor}, func(c *ledger.Change) error {
		c.Log(journal.Entry{
			Kind: Installed, Data: map[string]string{"from": plan.From, "to": plan.To},
			Text: fmt.Sprintf("%s, up to %s", text.Count(len(plan.Commits), "commit"), git.Short(plan.To)),
		})
		return nil
	})
}
