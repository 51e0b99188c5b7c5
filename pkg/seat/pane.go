package seat

import (
	"context"

	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/host/tmux"
	"gitrig/pkg/rig"
)

// HostOf returns the rig's private tmux server.
func HostOf(h home.Rig) (host.Host, error) {
	socket, err := h.TmuxSocket()
	return tmux.New(socket), err
}

// PaneOf returns the pane in which a seat runs or last ran.
func PaneOf(ctx context.Context, h home.Rig, name string) (host.Host, string, error) {
	launch := Load(h, name).Launch
	absent := fault.NotYet.Errorf("%s is not running: `gitrig status` says why, and `gitrig up` starts it", name)
	if launch == nil || launch.Pane == "" {
		return nil, "", absent
	}
	if !launch.Remote {
		panes, err := HostOf(h)
		if err == nil {
			_, err = host.Find(ctx, panes, name, launch.Pane)
		}
		if fault.Is(err, fault.NotFound) {
			err = absent
		}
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
