package sandbox

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// seatbeltBase denies everything, and then allows what any program needs to start and to use its terminal.
// It gives no key chain, no launch services and no Apple events, through each of which a command could get out.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read pseudo-tty ipc-posix-sem file-read-metadata)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.notification_center") (global-name "com.apple.logd"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-read* file-write-data file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(deny file-ioctl (ioctl-command TIOCSTI))
`

// seatbeltArguments returns sandbox-exec's arguments up to the command. In a profile the last rule that matches
// decides, so deeper paths come later. Paths go in as parameters, and never into the profile's text.
func seatbeltArguments(p Policy, proxy string) []string {
	var args []string
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	rules := func(path string, forms ...string) {
		name := fmt.Sprintf("P%d", len(args))
		args = append(args, "-D"+name+"="+path)
		for _, form := range forms {
			fmt.Fprintf(&profile, form+"\n", fmt.Sprintf("(param %q)", name))
		}
	}
	v := newView(p, []string{"/usr", "/bin", "/sbin", "/opt", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes",
		"/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app", "/private/etc", "/private/var/db/timezone", "/private/var/select", "/nix/store"})
	v.add(hidden, Getenv(p.Env, "HOME"))
	v.add(readable, slices.Collect(maps.Keys(p.Planted))...)
	const read, connect = "(allow file-read* (subpath %s))", "(allow network-outbound (remote unix-socket (subpath %s)))"
	for _, path := range v.ordered() {
		switch v.paths[path] {
		case readable:
			rules(path, read)
		case socketDir:
			rules(path, read, connect)
		case writable:
			// A directory that could be replaced by a link would give the next sandbox the link's target.
			rules(path, "(allow file-read* file-write* (subpath %s))", connect, "(allow network-bind (local unix-socket (subpath %s)))",
				"(deny file-write-unlink (literal %s))")
		default:
			rules(path, "(deny file-read* file-write* (subpath %s))", "(allow file-read-metadata (subpath %s))")
		}
	}
	for _, file := range p.Shared {
		if resolved, err := filepath.EvalSymlinks(file); err == nil {
			rules(resolved, "(allow file-read* file-write-data (literal %s))")
		}
	}
	for _, grant := range append([]string{proxy}, p.Network.Local...) {
		host, port, _ := net.SplitHostPort(grant)
		t, err := parseTarget(host, port)
		if address, _ := netip.ParseAddr(t.host); err == nil && (t.host == "localhost" || address.IsLoopback()) {
			fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"localhost:%d\"))\n", t.port)
		}
	}
	return append(args, "-p", profile.String(), "--")
}
