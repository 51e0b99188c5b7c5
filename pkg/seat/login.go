package seat

import (
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

// LoginEnviron is the operator's variables by which an agent finds the login.
func LoginEnviron(name rig.Provider) []string {
	if account, ok := ProviderOf(name).(provider.Account); ok {
		return inherit(account.Needs().Variables)
	}
	return nil
}
