//go:build real

package sandbox

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const hosts = `127.0.0.1 localhost loopback.example.com
203.0.113.10 example.com allowed.example.com other.example.com wild.example.com a.wild.example.com files.example.com platform.claude.com
10.7.7.7 private.example.com git.corp.internal
198.51.100.7 own.example.com
`

// layNetwork makes a public and a private range lead to this namespace's own servers, without being its addresses.
func layNetwork(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hosts")
	check(t, os.WriteFile(file, []byte(hosts), 0o644), os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))
	run(t, "mount", "--bind", file, "/etc/hosts")
	run(t, "ip", "route", "add", "local", "203.0.113.0/24", "dev", "lo")
	run(t, "ip", "route", "add", "local", "10.7.7.0/24", "dev", "lo")
	run(t, "ip", "address", "add", "198.51.100.7/32", "dev", "lo")
}

// serveWorld greets on ports 80, 443, 8080 and 8081 of every address, and plays a company's proxy on 3128.
// It returns the file of the certificate.
func serveWorld(t *testing.T) string {
	greet := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host+r.URL.Path == "platform.claude.com/v1/oauth/token" {
			renewLogin(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, "hello from %s\n", r.Host)
		if r.URL.Path == "/forever" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	on := func(port int, handler http.Handler) *httptest.Server {
		listener, err := net.Listen("tcp", fmt.Sprint(":", port))
		check(t, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
		t.Cleanup(server.Close)
		return server
	}
	for _, port := range []int{80, 8080, 8081} {
		on(port, greet).Start()
	}
	on(3128, http.HandlerFunc(companyProxy)).Start()
	secure := on(443, greet)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate(t)}}
	secure.StartTLS()
	file := filepath.Join(t.TempDir(), "authority.pem")
	check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o644))
	return file
}

func certificate(t *testing.T) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"*.example.com", "platform.claude.com"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
}

// renewLogin stands in for the renewal of a made-up login.
func renewLogin(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte("made-up-first-refresh")) {
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, `{"access_token": "made-up-renewed", "refresh_token": "made-up-second-refresh", "expires_in": 28800, "scope": "user:inference"}`)
}

func companyProxy(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic YW5uOm1hZGUtdXA=" { // ann:made-up
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		_, _ = fmt.Fprintf(w, "the company fetched %s\n", r.URL)
		return
	}
	server, err := net.Dial("tcp", "127.0.0.1:443")
	if err != nil {
		return
	}
	defer server.Close()
	client, _, _ := http.NewResponseController(w).Hijack()
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}

// listen serves HTTP on a unix socket, which is abstract if its name begins with @, until the script ends.
func listen(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("unix", args[0])
	ts.Check(err)
	ts.Defer(func() { _ = listener.Close() })
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello from a socket\n") }))
	}()
}
