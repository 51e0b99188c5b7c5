package rig

import (
	"cmp"
	"net/url"
	"strings"
	"time"
)

// WebSettings holds the top-level keys of gitrig.yaml that belong to the page and the auditor.
type WebSettings struct {
	Web struct {
		// Hosts lists further names by which the page may be asked for, such as a proxy's.
		Hosts []string `json:"hosts"`
	} `json:"web"`
	Probes struct {
		Timeout time.Duration `json:"timeout"`
	} `json:"probes"`
}

const (
	defaultProbeTimeout = 30 * time.Second
	maxProbeTimeout     = 4 * time.Minute // a pass must end before the next is due
)

func (s *WebSettings) check(at Place) {
	for i, host := range s.Web.Hosts {
		s.Web.Hosts[i] = strings.ToLower(strings.TrimSpace(host))
		if parsed, err := url.Parse("//" + s.Web.Hosts[i]); err != nil || parsed.Host == "" || parsed.Hostname() != s.Web.Hosts[i] || strings.Contains(host, "*") {
			at.At("web", "hosts", i).Faultf("%q is not a host's name: write one such as rig.example.com, with no scheme, port or wildcard", host)
		}
	}
	if s.Probes.Timeout = cmp.Or(s.Probes.Timeout, defaultProbeTimeout); s.Probes.Timeout < 0 || s.Probes.Timeout > maxProbeTimeout {
		at.At("probes", "timeout").Faultf("%s is out of range: give a time above zero and up to %s", s.Probes.Timeout, maxProbeTimeout)
	}
}
