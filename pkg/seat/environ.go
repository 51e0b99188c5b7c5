package seat

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gitrig/pkg/confine"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/claude"
	"gitrig/pkg/provider/codex"
	"gitrig/pkg/provider/command"
	"gitrig/pkg/provider/managed"
	"gitrig/pkg/rig"
)

// BaseEnviron is the environment for a project's code: the listed variables, and the rig's gitrig first on PATH.
func BaseEnviron(h home.Rig) []string {
	return append(inherit(confine.Inherited()),
		"PATH="+h.Bin()+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GITRIG_HOME="+filepath.Dir(h.Dir), "GITRIG_RIG="+h.Name, "GITRIG_LIVE="+h.Live())
}

func inherit(names []string) []string {
	var env []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Environ is the environment for a seat's set-up and its other commands: the base, and the seat's own variables.
// A value of the form ${NAME} is taken from the operator's environment, which keeps secrets out of the rig's files.
func Environ(h home.Rig, r *rig.Rig, s rig.Seat) ([]string, error) {
	brief, err := r.Brief(s)
	if err != nil {
		return nil, err
	}
	env := BaseEnviron(h)
	for _, name := range slices.Sorted(maps.Keys(brief.Env)) {
		value := brief.Env[name]
		if source, ok := rig.Reference(value); ok {
			if value, ok = os.LookupEnv(source); !ok {
				return nil, fault.Invalid.Errorf("seat %s takes %s from %s, which is not set: export it, then run `gitrig down` and `gitrig up`", s.Name, name, brief.Env[name])
			}
		}
		env = append(env, name+"="+value)
	}
	return append(env, "GITRIG_SEAT="+s.Name), nil
}

// AgentEnviron is Environ after the variables by which the seat's agent finds the user's login.
func AgentEnviron(h home.Rig, r *rig.Rig, s rig.Seat) ([]string, error) {
	env, err := Environ(h, r, s)
	return append(LoginEnviron(s.Provider), env...), err
}

// LoginEnviron is the operator's variables by which an agent finds the login.
func LoginEnviron(name rig.Provider) []string {
	if account, ok := ProviderOf(name).(provider.Account); ok {
		return inherit(account.Needs().Variables)
	}
	return nil
}

// ProviderOf returns the driver for a kind of agent, or nil if it has none.
func ProviderOf(name rig.Provider) provider.Provider {
	switch name {
	case rig.Claude:
		return claude.New()
	case rig.Codex:
		return codex.New()
	case rig.Command:
		return command.New()
	case rig.Managed:
		return managed.New(confine.HostedEnvironment)
	case rig.Shell:
		return shell{}
	}
	return nil
}
