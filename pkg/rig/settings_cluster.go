package rig

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ClusterSettings holds the top-level keys of gitrig.yaml that spread a rig over several machines.
type ClusterSettings struct {
	Nomad Nomad `json:"nomad"`
}

// Nomad says what runs on a Nomad cluster. Without that key in the file it is all empty, and nothing does.
type Nomad struct {
	Address string `json:"address"`
	// Door is the HOST:PORT on which the tick listens for nodes, and which they dial.
	Door string `json:"door"`
	// Seats has the names of the seats that run on nodes, as patterns.
	Seats []string `json:"seats"`
	// Gates sends gates and suites to nodes. It is on unless the file turns it off.
	Gates       bool     `json:"gates"`
	Datacenters []string `json:"datacenters"`
	// Binary is a gitrig that every node has. It only fetches the rig's own.
	Binary string `json:"binary"`
	// CPU, in MHz, and Memory, in MiB, are what Nomad sets aside for each job.
	CPU    int `json:"cpu"`
	Memory int `json:"memory"`
}

// Hosts reports whether the seat runs on a node.
func (n Nomad) Hosts(seat string) bool {
	return slices.ContainsFunc(n.Seats, func(pattern string) bool {
		matched, _ := path.Match(pattern, seat)
		return matched
	})
}

func (s *ClusterSettings) check(at Place) {
	n, at := &s.Nomad, at.At("nomad")
	if !at.Present() {
		return
	}
	n.Address, n.Door, n.Binary = cmp.Or(strings.TrimSpace(n.Address), "${NOMAD_ADDR}"), strings.TrimSpace(n.Door), cmp.Or(strings.TrimSpace(n.Binary), "gitrig")
	_, variable := Reference(n.Address)
	switch address, err := url.Parse(n.Address); {
	case variable:
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		at.At("address").Faultf("give the address of Nomad's API, such as https://nomad.example.com:4646")
	case address.User != nil:
		at.At("address").Faultf("the URL holds a login, which every seat and backup would get: remove it, and export NOMAD_TOKEN or NOMAD_HTTP_AUTH")
	}
	host, port, _ := net.SplitHostPort(n.Door)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || net.ParseIP(host).IsUnspecified() {
		at.At("door").Faultf("give an address of this machine that the nodes can dial, with a free port, such as 10.0.0.5:4747")
	}
	for i, pattern := range n.Seats {
		n.Seats[i] = strings.ToLower(strings.TrimSpace(pattern))
		if _, err := path.Match(n.Seats[i], ""); err != nil || n.Seats[i] == "" {
			at.At("seats", i).Faultf("%q is neither a seat's name nor a pattern such as build-*", pattern)
		}
	}
	n.Gates = n.Gates || !at.At("gates").Present()
	if len(n.Datacenters) == 0 {
		n.Datacenters = []string{"*"}
	}
	if n.CPU = cmp.Or(n.CPU, 500); n.CPU < 1 {
		at.At("cpu").Faultf("give the MHz to set aside for each job, such as 500")
	}
	if n.Memory = cmp.Or(n.Memory, 1024); n.Memory < 10 {
		at.At("memory").Faultf("give the MiB to set aside for each job, such as 1024, and at least 10")
	}
}
