package sandbox

import (
	"net"
	"net/netip"
	"slices"
	"sync"
)

// reserved holds the ranges that net/netip counts as global, but that lead to this machine or its own network.
var reserved = sync.OnceValue(func() []netip.Prefix {
	var prefixes []netip.Prefix
	for _, prefix := range []string{
		"0.0.0.0/8",        // this network
		"100.64.0.0/10",    // carrier NAT and mesh VPNs
		"168.63.129.16/32", // a cloud's host agent
		"192.0.0.0/24",     // protocol assignments
		"198.18.0.0/15",    // benchmarking
		"240.0.0.0/4",      // future use
		"2001::/32",        // Teredo, which embeds an IPv4 address
		"2002::/16",        // 6to4, likewise
	} {
		prefixes = append(prefixes, netip.MustParsePrefix(prefix))
	}
	return prefixes
})

// isPublic reports whether an address is out on the internet, and none of the machine's own.
func isPublic(address netip.Addr, own []netip.Addr) bool {
	address = address.Unmap()
	if raw := address.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		address = netip.AddrFrom4([4]byte(raw[12:])) // NAT64 leads to this IPv4 address
	}
	if address.Is6() && !netip.MustParsePrefix("2000::/3").Contains(address) {
		return false
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.Contains(own, address) &&
		!slices.ContainsFunc(reserved(), func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

func ownAddresses() ([]netip.Addr, error) {
	assigned, err := net.InterfaceAddrs()
	var own []netip.Addr
	for _, address := range assigned {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own, err
}
