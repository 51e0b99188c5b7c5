package door

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"time"

	"gitrig/pkg/fault"
)

// Identity is a key with a certificate that it signed itself. Each end of a door on the network knows the other's
// certificate beforehand, so there is no authority to trust and nothing to expire.
type Identity struct {
	Certificate []byte             `json:"certificate"`
	Key         ed25519.PrivateKey `json:"key"`
}

const serverName = "door.gitrig.invalid"

// NewIdentity makes an identity that nobody else has.
func NewIdentity() (Identity, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Identity{}, err
	}
	template := &x509.Certificate{DNSNames: []string{serverName}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	return Identity{Certificate: certificate, Key: key}, err
}

// Fingerprint names the identity, and gives nothing of its key away.
func (id Identity) Fingerprint() string { return fmt.Sprintf("%x", sha256.Sum256(id.Certificate)) }

func (id Identity) config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{id.Certificate}, PrivateKey: id.Key}},
	}
}

// keepAlive notices within half a minute that the other end has been cut off.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 4}

const handshakePatience = 20 * time.Second

// Remote is the way to a door on another machine.
type Remote struct {
	Address string   `json:"address"`
	Server  []byte   `json:"server"` // the certificate that the door must show
	Caller  Identity `json:"caller"`
}

// Open is [Open] for a door on another machine.
func (r Remote) Open(ctx context.Context, verb string, body, result any) (*Conn, error) {
	server, err := x509.ParseCertificate(r.Server)
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: handshakePatience, KeepAliveConfig: keepAlive}, Config: r.Caller.config()}
	dialer.Config.ServerName, dialer.Config.RootCAs = serverName, x509.NewCertPool()
	dialer.Config.RootCAs.AddCert(server)
	raw, err := dialer.DialContext(ctx, "tcp", r.Address)
	if err != nil {
		return nil, fault.NotYet.Errorf("%w, or its door %s is out of reach: %w", ErrShut, r.Address, err)
	}
	return knockAt(ctx, raw, verb, body, result)
}

// maxRemoteCallers bounds what the network can make the tick hold open.
const maxRemoteCallers = 2048

// ListenRemote serves a door on a network address until ctx ends or the listener is closed. admit is given the
// fingerprint of a caller that has proven its key, before anything is read from it, and returns what serves it.
func ListenRemote(ctx context.Context, address string, own Identity, admit func(fingerprint string) (func(*Conn, Knock), error)) (net.Listener, error) {
	listener, err := (&net.ListenConfig{KeepAliveConfig: keepAlive}).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	config := own.config()
	config.ClientAuth = tls.RequireAnyClientCert
	go accept(ctx, tls.NewListener(listener, config), maxRemoteCallers, func(conn *Conn) {
		secure := conn.Conn.(*tls.Conn)
		_ = conn.SetDeadline(time.Now().Add(handshakePatience))
		if secure.HandshakeContext(ctx) != nil {
			return
		}
		serve, err := admit(Identity{Certificate: secure.ConnectionState().PeerCertificates[0].Raw}.Fingerprint())
		if err != nil {
			// Closing with the knock unread would reset the connection, and could lose the answer.
			_, _ = conn.reader.ReadSlice('\n')
			_ = conn.Answer(nil, err)
			return
		}
		_ = conn.SetDeadline(time.Time{})
		conn.serveKnock(serve)
	})
	return listener, nil
}
