package confine

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/environment"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/sandbox"
)

// BlockedHost is the notice that a seat tried a host that its environment does not allow.
const BlockedHost notice.Kind = "blocked-host"

// A seat chooses the names that it tries, so what they can fill is bounded.
const (
	maxLoggedHosts = 200 // for each launch and install
	maxNotices     = 20  // standing, for each environment
	logAgainAfter  = time.Hour
)

// blockedPrefix begins the line that tells the operator of a blocked host.
const blockedPrefix = "gitrig: blocked "

// blockLog records the hosts that one sandbox was refused.
type blockLog struct {
	order  *order
	rules  *rules
	stderr io.Writer

	mutex   sync.Mutex
	version string // of LIVE: a host that an install has closed again is news
	logged  map[sandbox.Block]time.Time
}

// record is done before the command hears of the refusal, so nothing is lost if the command then exits.
func (b *blockLog) record(block sandbox.Block) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if i := slices.Index(b.order.unasked, block.String()); i >= 0 {
		b.order.unasked = slices.Delete(b.order.unasked, i, i+1)
		return
	}
	env, version := b.rules.current()
	if b.logged == nil || version != b.version {
		b.logged, b.version = map[sandbox.Block]time.Time{}, version
	}
	now := clock.Now()
	last, seen := b.logged[block]
	if seen && now.Sub(last) < logAgainAfter || !seen && len(b.logged) >= maxLoggedHosts {
		return
	}
	b.logged[block] = now
	line := fmt.Sprintf("%s %s %s/%s %s", now.Format(time.RFC3339), cmp.Or(b.order.Seat, "operator"), env.Owner, env.Slug, block)
	if b.order.Fixed != nil {
		_, _ = fmt.Fprintf(b.stderr, blockedPrefix+"%s%s\n", block, b.advice(env, block))
	} else if !seen {
		if err := b.raise(env, block); err != nil {
			line += fmt.Sprintf(" (no notice: %q)", err)
		}
	}
	_ = os.MkdirAll(b.order.Rig.Logs(), 0o700)
	if log, err := os.OpenFile(b.order.Rig.Logs("blocked.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintln(log, line)
		_ = log.Close()
	}
}

// edit returns the command that opens a blocked host in DEV, or "" if none can.
func (b *blockLog) edit(env environment.Environment, block sandbox.Block) string {
	flag := environment.Grant(block.Host, block.Port, block.Private)
	if slices.Contains(b.order.Reach.Registries, block.String()) && !env.AllowPackageManagers {
		flag = "--package-managers"
	}
	if flag == "" {
		return ""
	}
	return "gitrig env edit " + env.Argument() + " " + flag
}

func (b *blockLog) advice(env environment.Environment, block sandbox.Block) string {
	advice := ""
	if block.Private {
		advice = ", which has a private address"
	}
	if edit := b.edit(env, block); edit != "" {
		advice += "; `" + edit + "` allows it"
	}
	return advice
}

func (b *blockLog) raise(env environment.Environment, block sandbox.Block) error {
	prefix, subject := env.Owner+"/"+env.Slug+" ", block.String()
	// One entry opens both web ports, so they are one cause.
	if host, ok := strings.CutPrefix(environment.Grant(block.Host, block.Port, block.Private), "--allow-host "); ok {
		subject = host
	}
	n := notice.Notice{
		Cause: notice.Cause{Kind: BlockedHost, Subject: prefix + subject}, Seat: b.order.Seat,
		Text: fmt.Sprintf("environment %s blocked %s from reaching %s%s", env.Slug, b.order.Seat, block, b.advice(env, block)),
	}
	if edit := b.edit(env, block); edit != "" {
		n.Command = fmt.Sprintf("%s --rig %s && gitrig install --rig %s", edit, b.order.Rig.Name, b.order.Rig.Name)
	}
	return changeNotices(b.order.Rig, func(c *ledger.Change, standing []notice.Notice) {
		if len(slices.DeleteFunc(standing, func(n notice.Notice) bool { return !strings.HasPrefix(n.Subject, prefix) })) < maxNotices {
			c.Raise(n)
		}
	})
}

// ClearBlocked ends the notices whose hosts the rig at dir allows, and those of environments that it no longer has.
func ClearBlocked(h home.Rig, dir string) error {
	registries := reach{Registries: userRegistries(os.Environ()).hosts()}
	return changeNotices(h, func(c *ledger.Change, standing []notice.Notice) {
		for _, n := range standing {
			name, target, _ := strings.Cut(n.Subject, " ")
			owner, slug, _ := strings.Cut(name, "/")
			env, err := environment.Load(dir, owner, slug)
			host, port, noPort := net.SplitHostPort(target)
			if noPort != nil {
				host, port = target, "443"
			}
			number, _ := strconv.ParseUint(port, 10, 16)
			access := registries.access(env, host, uint16(number))
			if err != nil || access == sandbox.Granted || access == sandbox.Public && strings.Contains(n.Command, " --allow-host ") {
				c.Clear(n.Cause)
			}
		}
	})
}

func changeNotices(h home.Rig, change func(c *ledger.Change, standing []notice.Notice)) error {
	state, err := ledger.Open(h, func(string) {})
	if err != nil {
		return err
	}
	return state.Update(ledger.System, func(c *ledger.Change) error {
		standing, err := c.Notices()
		change(c, slices.DeleteFunc(standing, func(n notice.Notice) bool { return n.Kind != BlockedHost }))
		return err
	})
}
