package environment

import (
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
)

// EgressVariable lists, with commas or spaces between, the hosts of a managed seat that has no environment.
const EgressVariable = "CLAUDE_MANAGED_AGENT_EGRESS_HOSTS"

// Managed is the body that creates an environment in the Claude Managed Agents API.
type Managed struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Config      struct {
		Type       string `json:"type"`
		Networking struct {
			Type Mode `json:"type"`
			// The API's defaults are not ours, so a limited environment states all three.
			AllowedHosts         []string `json:"allowed_hosts,omitzero"`
			AllowPackageManagers *bool    `json:"allow_package_managers,omitempty"`
			AllowMCPServers      *bool    `json:"allow_mcp_servers,omitempty"`
		} `json:"networking"`
		Packages struct {
			Pip []string `json:"pip,omitempty"`
			Npm []string `json:"npm,omitempty"`
		} `json:"packages,omitzero"`
	} `json:"config"`
}

// Managed returns the environment in the API's form, and refuses all that the API cannot express.
func (e Environment) Managed() (Managed, error) {
	var problems Problems
	for _, local := range e.AllowedLocal {
		problems.add("allowedLocal", local, refuse("a hosted session cannot reach this machine or its network", "remove it"))
	}
	for _, host := range e.AllowedHosts {
		if name, _, hasPort := strings.Cut(host, ":"); hasPort {
			problems.add("allowedHosts", host, refuse("the API takes no port", "write %s", name))
		}
	}
	m := Managed{Name: e.Name, Description: e.Description}
	m.Config.Type, m.Config.Networking.Type = "cloud", e.NetworkingMode
	if len(e.PipPackages)+len(e.NpmPackages) > 0 {
		m.Config.Packages.Pip, m.Config.Packages.Npm = e.PipPackages, e.NpmPackages
		if e.NetworkingMode == Limited && !e.AllowPackageManagers {
			problems.add("allowPackageManagers", "", refuse("the API installs packages only with it", "turn it on, or remove the packages"))
		}
	}
	if network := &m.Config.Networking; e.NetworkingMode == Limited {
		network.AllowedHosts, network.AllowPackageManagers, network.AllowMCPServers = e.AllowedHosts, &e.AllowPackageManagers, new(false)
	}
	if len(problems) > 0 {
		return Managed{}, fault.Refused.Errorf("Claude Managed Agents cannot express environment %s:\n%w", e.Slug, problems)
	}
	return m, nil
}

// ManagedFor returns where a managed seat's sessions run: its environment, or else the hosts of egress, which is the
// value of EgressVariable, or else an unrestricted one.
func ManagedFor(r *rig.Rig, seat rig.Seat, egress string) (Managed, error) {
	e, err := Environment{Name: "gitrig default", Slug: EgressVariable, NetworkingMode: Unrestricted}, error(nil)
	if seat.Environment != "" {
		e, err = ForSeat(r, seat)
	} else if strings.TrimSpace(egress) != "" {
		e.NetworkingMode = Limited
		e.AllowedHosts, err = Hosts(EgressVariable, strings.Fields(strings.ReplaceAll(egress, ",", " ")))
	}
	if err != nil {
		return Managed{}, err
	}
	return e.Managed()
}
