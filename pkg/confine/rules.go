package confine

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gitrig/pkg/environment"
	"gitrig/pkg/rig"
	"gitrig/pkg/sandbox"
)

// reach is the HOST:PORT pairs that the user's own settings add to an environment's. The user chose them, so they
// may be private.
type reach struct {
	Model      []string `json:"-"`
	Registries []string `json:"registries,omitempty"`
}

// endpoints returns the HOST:PORT of each web address.
func endpoints(addresses ...string) []string {
	var found []string
	for _, address := range addresses {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" {
			continue
		}
		if port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme]); port != "" {
			found = append(found, net.JoinHostPort(strings.ToLower(parsed.Hostname()), port))
		}
	}
	return found
}

func (r reach) granted(env environment.Environment) []string {
	if env.AllowPackageManagers {
		return slices.Concat(env.AllowedLocal, r.Model, r.Registries)
	}
	return slices.Concat(env.AllowedLocal, r.Model)
}

func (r reach) access(env environment.Environment, host string, port uint16) sandbox.Access {
	granted := r.granted(env)
	grants := func(host string) bool {
		return slices.Contains(granted, net.JoinHostPort(host, strconv.Itoa(int(port))))
	}
	switch {
	case grants(host), host == "127.0.0.1" && grants("localhost"):
		return sandbox.Granted
	case env.Reaches(host, port), host == "localhost" && (grants("127.0.0.1") || grants("::1")):
		return sandbox.Public
	}
	return sandbox.Closed
}

// rules answers for one sandbox's network. A seat's follow LIVE, so that an install applies at once.
type rules struct {
	order *order

	mutex   sync.Mutex
	version string // the directory that LIVE led to
	env     environment.Environment
}

func newRules(o *order) (*rules, error) {
	r := &rules{order: o}
	var err error
	if o.Fixed != nil {
		r.env, err = o.Fixed.Checked()
	} else {
		err = r.follow()
	}
	return r, err
}

// follow takes up a new install. A seat that has been moved to another environment gets that one's hosts. One that
// now has none keeps what it had until it is launched again, and a fault closes all but the model.
func (r *rules) follow() error {
	version, err := filepath.EvalSymlinks(r.order.Rig.Live())
	if err == nil && version == r.version {
		return nil
	}
	first, owner, slug := r.version == "", r.order.Owner, r.order.Slug
	r.version = version
	var env environment.Environment
	live, err := rig.Load(r.order.Rig.Live())
	if err == nil {
		if seat, _ := live.Seat(r.order.Seat); seat.Environment != "" {
			env, err = environment.ForSeat(live, seat)
		} else if first {
			env, err = environment.Load(live.Dir, owner, slug)
		} else {
			env = r.env
		}
	}
	if r.env = env; err != nil {
		r.env = environment.Closed(owner)
		r.env.Slug = slug
	}
	return err
}

func (r *rules) current() (env environment.Environment, version string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.order.Fixed == nil {
		_ = r.follow() // which has closed the network
	}
	return r.env, r.version
}

func (r *rules) access(host string, port uint16) sandbox.Access {
	env, _ := r.current()
	return r.order.Reach.access(env, host, port)
}

// local returns what must answer directly inside: the operator's grants, and the rest of loopback that is open,
// for which clients skip the proxy.
func (r *rules) local() []string {
	env, _ := r.current()
	return slices.DeleteFunc(r.order.Reach.granted(env), func(grant string) bool {
		address, _ := netip.ParseAddrPort(grant)
		return !slices.Contains(env.AllowedLocal, grant) && !address.Addr().IsLoopback() && !strings.HasPrefix(grant, "localhost:")
	})
}
