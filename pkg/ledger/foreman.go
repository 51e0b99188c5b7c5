package ledger

import (
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/foreman"
	"gitrig/pkg/journal"
)

const retriesPath = "foreman/retries.json"

// Retries returns when the operator last asked to try each account again.
func (v View) Retries() (map[string]time.Time, error) {
	retries, _, err := Get[map[string]time.Time](v, retriesPath)
	return retries, err
}

// Retry makes the foreman forget an account's readings and its outage, as after a top-up or a change of plan.
func (c *Change) Retry(account string) error {
	live, err := c.Live()
	if err != nil {
		return err
	}
	before, err := c.Retries()
	if err != nil {
		return err
	}
	retries, names := map[string]time.Time{}, []string{}
	for _, seat := range live.Seats {
		name := foreman.AccountOf(seat)
		if name == "" || slices.Contains(names, name) {
			continue
		}
		if names = append(names, name); !before[name].IsZero() {
			retries[name] = before[name]
		}
	}
	if !slices.Contains(names, account) {
		return fault.NotFound.Errorf("no account named %q: the seats' accounts are [%s]", account, strings.Join(names, ", "))
	}
	retries[account] = c.Now
	c.Put(retriesPath, retries)
	c.Log(journal.Entry{Kind: foreman.AccountRetried, Text: account})
	return nil
}
