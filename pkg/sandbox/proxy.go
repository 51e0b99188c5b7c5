package sandbox

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

const (
	// maxConnections is how many a sandbox may have open at once.
	maxConnections = 1024
	// recheckEvery is how often an open connection is held to the rules again.
	recheckEvery = 500 * time.Millisecond
	copyBuffer   = 256 << 10
)

// proxy is a sandbox's only way out. It runs outside, on listeners that the sandbox can reach.
type proxy struct {
	Network
	login   *url.Userinfo // set where other processes could reach the listener
	slots   chan struct{}
	buffers bufferPool
	quiet   *log.Logger // the command owns the terminal
}

func newProxy(n Network, login *url.Userinfo) *proxy {
	return &proxy{Network: n, login: login, slots: make(chan struct{}, maxConnections), quiet: log.New(io.Discard, "", 0)}
}

// serve speaks CONNECT and plain HTTP until the listener is closed.
func (p *proxy) serve(listener net.Listener) {
	server := http.Server{Handler: p, ReadHeaderTimeout: dialTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 256 << 10, ErrorLog: p.quiet}
	_ = server.Serve(listener)
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.login != nil && subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(basicAuthorization(p.login))) != 1 {
		w.Header().Set("Proxy-Authenticate", "Basic")
		http.Error(w, "gitrig: this proxy belongs to another sandbox", http.StatusProxyAuthRequired)
		return
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	default:
		http.Error(w, "gitrig: this sandbox has too many open connections", http.StatusServiceUnavailable)
		return
	}
	t, err := parseTarget(r.URL.Hostname(), cmp.Or(r.URL.Port(), map[string]string{"http": "80", "https": "443"}[r.URL.Scheme]))
	switch {
	case err != nil:
		http.Error(w, "gitrig: "+err.Error(), http.StatusBadRequest)
	case r.Method == http.MethodConnect:
		p.tunnel(w, r, t)
	default:
		p.relay(w, r, t)
	}
}

func (p *proxy) fail(w http.ResponseWriter, err error) {
	if refused, ok := errors.AsType[refusal](err); ok {
		p.Blocked(refused.Block)
		http.Error(w, "gitrig: "+refused.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, "gitrig: "+err.Error(), http.StatusBadGateway)
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request, t target) {
	// A client may finish sending before it has the answer, which ends the request's own context.
	ctx := context.WithoutCancel(r.Context())
	var server net.Conn
	var address netip.Addr
	upstream, err := p.upstream(ctx, "https", t)
	if upstream != nil {
		server, err = tunnelThrough(ctx, upstream, t)
	} else if err == nil {
		server, err = p.dial(ctx, t)
		address = remoteAddress(server)
	}
	if err != nil {
		p.fail(w, err)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = server.Write(early)
	p.join(client, server, t, address)
}

func (p *proxy) relay(w http.ResponseWriter, r *http.Request, t target) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	upstream, err := p.upstream(ctx, r.URL.Scheme, t)
	if err != nil {
		p.fail(w, err)
		return
	}
	// Each request has a connection of its own, which was checked for it.
	transport := &http.Transport{Proxy: http.ProxyURL(upstream), DisableKeepAlives: true, DisableCompression: true}
	if upstream == nil {
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			server, err := p.dial(ctx, t)
			go p.watch(ctx, t, remoteAddress(server), cancel)
			return server, err
		}
	} else {
		go p.watch(ctx, t, netip.Addr{}, cancel)
	}
	(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     transport,
		FlushInterval: -1,
		BufferPool:    &p.buffers,
		ErrorLog:      p.quiet,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, err) },
	}).ServeHTTP(w, r.WithContext(ctx))
}

// serveLocal joins each connection to one granted address until the listener is closed.
func (p *proxy) serveLocal(listener net.Listener, t target) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(recheckEvery) // out of descriptors
			continue
		}
		p.slots <- struct{}{}
		go func() {
			defer func() { _ = client.Close(); <-p.slots }()
			server, err := p.dial(context.Background(), t)
			if refused, ok := errors.AsType[refusal](err); ok {
				p.Blocked(refused.Block)
			} else if err == nil {
				defer server.Close()
				p.join(client, server, t, remoteAddress(server))
			}
		}()
	}
}

// join copies both ways until both sides have finished, or the rules no longer allow the connection.
func (p *proxy) join(client, server net.Conn, t target, address netip.Addr) {
	cut := func() { _, _ = client.Close(), server.Close() }
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go p.watch(ctx, t, address, cut)
	pour := func(to, from net.Conn) {
		// Between two TCP connections the kernel moves the bytes itself.
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			cut()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pour(server, client) })
	pour(client, server)
	sending.Wait()
}

func (p *proxy) watch(ctx context.Context, t target, address netip.Addr, cut func()) {
	ticker := time.NewTicker(recheckEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if _, refused := errors.AsType[refusal](p.admit(t, address)); refused {
				cut()
				return
			}
		}
	}
}

func remoteAddress(conn net.Conn) netip.Addr {
	if conn == nil {
		return netip.Addr{}
	}
	address, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	return address.Addr()
}

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[copyBuffer]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBuffer)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[copyBuffer]byte)(buffer)) }
