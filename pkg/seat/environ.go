package seat

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gitrig/pkg/confine"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/host/tmux"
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

// HostOf returns the rig's private tmux server.
func HostOf(h home.Rig) (host.Host, error) {
	socket, err := h.TmuxSocket()
	return tmux.New(socket), err
}

// PaneOf returns the pane in which a seat runs or last ran.
func PaneOf(h home.Rig, name string) (host.Host, string, error) {
	launch := Load(h, name).Launch
	if launch == nil || launch.Pane == "" {
		return nil, "", fault.NotYet.Errorf("%s is not running: `gitrig status` says why, and `gitrig up` starts it", name)
	}
	if !launch.Remote {
		panes, err := HostOf(h)
		return panes, launch.Pane, err
	}
	live, err := rig.Load(h.Live())
	if err != nil {
		return nil, "", err
	}
	if live.Nomad.Address == "" {
		return nil, "", fault.NotYet.Errorf("%s is still on a node, and gitrig.yaml no longer has the key nomad: `gitrig relaunch %[1]s` brings it here", name)
	}
	client, err := nomad.New(live.Nomad.Address)
	return nomad.Host{Client: client, Binary: h.Binary()}, launch.Pane, err
}
