package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const dialTimeout = 30 * time.Second

// target is where a command wants to connect.
type target struct {
	host string
	port uint16
}

func (t target) String() string { return hostPort(t.host, t.port) }

func parseTarget(host, port string) (target, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		host = address.Unmap().String()
	} else if host == "" || len(host) > 253 || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		return target{}, errors.New("that is not a host's name or an address")
	}
	if err != nil || number == 0 {
		return target{}, errors.New("that is not a port")
	}
	return target{host, uint16(number)}, nil
}

// refusal is a connection that the rules forbid.
type refusal struct{ Block }

func (r refusal) Error() string {
	if r.Private {
		return fmt.Sprintf("%s has a private address, which this environment does not grant", r.Block)
	}
	return fmt.Sprintf("%s is not allowed in this environment", r.Block)
}

// admit refuses a target. It is asked without an address first, so that a closed name is never even looked up.
func (n Network) admit(t target, address netip.Addr) error {
	access := n.Access(t.host, t.port)
	switch address = address.Unmap(); {
	case access == Closed:
		return refusal{Block{Host: t.host, Port: t.port}}
	case !address.IsValid() || access == Granted && !address.IsLinkLocalUnicast() || n.Access(address.String(), t.port) == Granted:
		return nil
	}
	own, err := ownAddresses()
	if err == nil && !isPublic(address, own) {
		err = refusal{Block{Host: t.host, Port: t.port, Private: true}}
	}
	return err
}

// dial connects directly. Each address is checked as it is about to be used, so a name cannot change in between.
func (n Network) dial(ctx context.Context, t target) (net.Conn, error) {
	if err := n.admit(t, netip.Addr{}); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return n.admit(t, address.Addr())
	}}
	return dialer.DialContext(ctx, "tcp", t.String())
}

// upstream returns the user's own proxy for a target, if they have one. That proxy resolves the name again, so
// the addresses that it has here are the most that can be checked.
func (n Network) upstream(ctx context.Context, scheme string, t target) (*url.URL, error) {
	if err := n.admit(t, netip.Addr{}); err != nil {
		return nil, err
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: scheme, Host: t.String()}})
	if proxy == nil || err != nil {
		return nil, err
	}
	// Behind a proxy, outside names often do not resolve at all.
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", t.host)
	for _, address := range addresses {
		if err := n.admit(t, address); err != nil {
			return nil, err
		}
	}
	return proxy, nil
}

// tunnelThrough opens a tunnel through the user's own proxy.
func tunnelThrough(ctx context.Context, proxy *url.URL, t target) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	dial, port := dialer.DialContext, "80"
	switch proxy.Scheme {
	case "http":
	case "https":
		dial, port = (&tls.Dialer{NetDialer: dialer}).DialContext, "443"
	default:
		return nil, fmt.Errorf("HTTPS_PROXY names a %s proxy: a sandbox can only pass through an HTTP or HTTPS one", proxy.Scheme)
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: http.Header{}}
	if proxy.User != nil {
		request.Header.Set("Proxy-Authorization", basicAuthorization(proxy.User))
	}
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	if err = request.Write(conn); err == nil {
		err = readTunnelAnswer(conn, request)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}

func readTunnelAnswer(conn net.Conn, request *http.Request) error {
	answer, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy in HTTPS_PROXY answered %s", answer.Status)
	}
	return err
}

// byteByByte keeps a buffered reader from taking the first bytes of the tunnel.
type byteByByte struct{ conn net.Conn }

func (r byteByByte) Read(p []byte) (int, error) { return r.conn.Read(p[:1]) }

func basicAuthorization(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}
