package environment

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

const (
	maxHostName = 253
	maxLabel    = 63
)

var (
	labelForm = pattern(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	// Resolvers read a name that ends in such a label as an address: 127.1, 0x7f.1, 2130706433.
	numericLabel  = pattern(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
	privateSuffix = pattern(`(^|\.)(localhost|localdomain|local|internal|intranet|private|corp|home|lan|arpa)$`)
)

// Hosts checks a list of allowed hosts that comes from outside any environment, and returns its stored form.
func Hosts(source string, typed []string) ([]string, error) {
	var problems Problems
	hosts := problems.list(source, typed, MaxHosts, parseHost)
	return hosts, problems.err()
}

// localOnly suggests the grant itself where what was typed makes one, and otherwise its form.
func localOnly(cause, typed, host string) *Problem {
	grant, problem := parseLocal(typed)
	if problem != nil {
		grant = host + ":PORT"
	}
	return refuse(cause, "grant it as a local address, with its port: --allow-local %s", grant)
}

func parseHost(typed string) (string, *Problem) {
	if problem := checkBare(typed); problem != nil {
		return "", problem
	}
	if strings.HasPrefix(typed, "[") || strings.Count(typed, ":") > 1 {
		return "", localOnly("it is not a host's name", typed, "[ADDRESS]")
	}
	name, port, hasPort := strings.Cut(typed, ":")
	name, wild := strings.CutPrefix(name, "*.")
	if strings.Contains(name, "*") {
		return "", refuse("a wildcard is a whole first label", "write it like *.example.com, or use unrestricted networking")
	}
	prefix := ""
	if wild {
		prefix = "*."
	}
	name, problem := parseName(prefix, name)
	if problem != nil {
		return "", problem
	}
	suffix, icann := publicsuffix.PublicSuffix(name)
	switch {
	case numericLabel().MatchString(name):
		return "", localOnly("it is a numeric address, not a host's name", typed, "ADDRESS")
	case privateSuffix().MatchString(name):
		return "", localOnly("it names this machine or a private network", typed, name)
	case wild && (!strings.Contains(name, ".") || icann && suffix == name):
		return "", refuse("it covers a whole top-level domain", "name the site, as in *.example.%s", name)
	case !strings.Contains(name, "."):
		return "", refuse("a single label is resolved through the search domain", "give the full name, or grant it with --allow-local %s:PORT", name)
	case !hasPort:
		return prefix + name, nil
	}
	number, problem := parsePort(port)
	return prefix + name + ":" + number, problem
}

// checkBare refuses what has more in it than a host and a port.
func checkBare(typed string) *Problem {
	switch {
	case len(typed) > 4*maxHostName:
		return tooLong(maxHostName)
	case strings.ContainsFunc(typed, unicode.IsSpace) || strings.ContainsAny(typed, ",;"):
		return refuse("an entry holds one host", "put each on a line of its own")
	case !strings.ContainsAny(typed, "/@?#"):
		return nil
	}
	if _, err := netip.ParsePrefix(typed); err == nil {
		return refuse("it is a range of addresses", "grant each server with its port, as in --allow-local 10.0.0.5:5432")
	}
	address, cause := typed, "a tunnel is filtered by its host, so it takes no scheme, user or path"
	if !strings.Contains(typed, "://") {
		address = "//" + typed
	}
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return refuse(cause, "write %s", parsed.Host)
	}
	return refuse(cause, "write it like api.example.com")
}

// parseName returns a DNS name in lower case and without its final dot. The prefix is its wildcard, if any.
func parseName(prefix, name string) (string, *Problem) {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		if ascii, err := idna.Lookup.ToASCII(name); err == nil {
			return "", refuse("it is not ASCII", "write %s%s", prefix, ascii)
		}
		return "", refuse("it is not ASCII", "write it in punycode")
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if len(prefix+name) > maxHostName {
		return "", tooLong(maxHostName)
	}
	for label := range strings.SplitSeq(name, ".") {
		switch {
		case label == "":
			return "", refuse("it has an empty label", "write it like api.example.com, or *.example.com for subdomains")
		case len(label) > maxLabel:
			return "", refuse("a label is longer than 63 characters", "check its spelling")
		case !labelForm().MatchString(label):
			return "", refuse("a label is letters and digits, with hyphens only inside", "write it like api.example.com")
		}
	}
	return name, nil
}

func parsePort(port string) (string, *Problem) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", refuse("the port is not a number from 1 to 65535", "write it like example.com:8443")
	}
	return strconv.FormatUint(number, 10), nil
}

// parseLocal checks the grant of one address or name, with its port, on this machine or a private network.
func parseLocal(typed string) (string, *Problem) {
	if problem := checkBare(typed); problem != nil {
		return "", problem
	}
	host, port, err := net.SplitHostPort(typed)
	if err != nil || host == "" {
		return "", refuse("it is not ADDRESS:PORT", "write it like 127.0.0.1:5432 or [::1]:5432")
	}
	port, problem := parsePort(port)
	if problem != nil {
		return "", problem
	}
	if address, err := netip.ParseAddr(host); err == nil {
		if address = address.Unmap(); address.Zone() != "" || !address.IsLoopback() && !address.IsGlobalUnicast() {
			return "", refuse("unspecified, multicast and link-local addresses cannot be granted", "give the server's own address, such as 127.0.0.1:%s", port)
		}
		return net.JoinHostPort(address.String(), port), nil
	}
	if host, problem = parseName("", host); problem != nil {
		return "", problem
	}
	if numericLabel().MatchString(host) {
		return "", refuse("it is not a whole address", "write all four numbers, as in 127.0.0.1:%s", port)
	}
	return net.JoinHostPort(host, port), nil
}

// Reaches reports whether the networking mode admits a host, given in lower case and without a final dot.
// An entry without a port covers 80 and 443. A wildcard covers subdomains, and not the bare domain.
// It looks at names only: whoever connects must still refuse a private address.
func (e Environment) Reaches(host string, port uint16) bool {
	if e.NetworkingMode == Unrestricted {
		_, err := netip.ParseAddr(host)
		return err == nil || strings.Contains(host, ".") && !numericLabel().MatchString(host) && !privateSuffix().MatchString(host)
	}
	return slices.ContainsFunc(e.AllowedHosts, func(entry string) bool {
		name, only, hasPort := strings.Cut(entry, ":")
		if hasPort && only != strconv.Itoa(int(port)) || !hasPort && !isWebPort(port) {
			return false
		}
		if suffix, wild := strings.CutPrefix(name, "*"); wild {
			return len(host) > len(suffix) && strings.HasSuffix(host, suffix)
		}
		return host == name
	})
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }

// Grant returns the flag of `env edit` that would open a host, or "" if none can. local says that the host
// was found to have a private address.
func Grant(host string, port uint16, local bool) string {
	withPort := net.JoinHostPort(host, strconv.Itoa(int(port)))
	entry := withPort
	if isWebPort(port) {
		entry = host
	}
	if stored, problem := parseHost(entry); problem == nil && !local && !strings.HasPrefix(host, "*") {
		return "--allow-host " + stored
	}
	if stored, problem := parseLocal(withPort); problem == nil {
		if strings.HasPrefix(stored, "[") {
			stored = "'" + stored + "'"
		}
		return "--allow-local " + stored
	}
	return ""
}
