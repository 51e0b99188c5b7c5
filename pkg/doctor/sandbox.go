package doctor

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"gitrig/pkg/confine"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// ProbeCommand is the hidden command that prints Probe's result as JSON.
const ProbeCommand = "doctor-probe"

// Access is what a process can use of the system's own services, which a sandbox or a daemon's session may cut off.
type Access struct {
	// Keychain is set if macOS lets it open the login keychain.
	Keychain bool
	// Roots counts the certificates that it trusts, where those are files.
	Roots int
	// Verdict is the system's answer about a certificate that no one has signed. On macOS a service gives it.
	Verdict string
}

// Probe finds this process's access. It uses no network and reads no secret.
func Probe(ctx context.Context) Access {
	access := Access{Keychain: opensKeychain(ctx), Verdict: fmt.Sprint(verifyStranger())}
	if roots, err := x509.SystemCertPool(); err == nil {
		access.Roots = len(roots.Subjects()) //nolint:staticcheck // it is empty only where Verdict tells
	}
	return access
}

func opensKeychain(ctx context.Context) bool {
	return exec.CommandContext(ctx, "security", "show-keychain-info").Run() == nil
}

func verifyStranger() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	const name = "doctor.gitrig.invalid"
	made := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, made, made, key.Public(), key)
	if err == nil {
		made, err = x509.ParseCertificate(signed)
	}
	if err == nil {
		_, err = made.Verify(x509.VerifyOptions{DNSName: name})
	}
	return err
}

// checkEnvironments launches programs in each environment that a seat has, and compares what they reach with what doctor does.
func (d *doctor) checkEnvironments(ctx context.Context) (found []Finding) {
	outside := sync.OnceValue(func() Access { return Probe(ctx) })
	tried := map[[2]string]*Access{}
	for _, s := range d.live.Seats {
		cell, err := confine.For(d.home, d.live, s)
		if s.Disabled != "" || cell == nil && err == nil {
			continue
		}
		key, check := [2]string{s.OwnedBy(), s.Environment}, "environment "+s.Environment
		inside, known := tried[key]
		if !known {
			if err == nil {
				inside, err = d.launchIn(ctx, cell, s)
			}
			tried[key], found = inside, append(found, finding(check, err, "a program ran in its sandbox, as %s would", s.Name))
			if inside != nil {
				found = append(found, compareTLS(*inside, outside(), s.Environment))
			}
		}
		if inside != nil && !inside.Keychain && outside().Keychain && d.mayNeedKeychain(s) {
			found = append(found, Finding{"keychain", Remark, fmt.Sprintf("it is closed to %s in its sandbox, so a login that is kept there is not found: %s", s.Name, tokenRemedy(s))})
		}
	}
	return found
}

func compareTLS(inside, outside Access, environment string) Finding {
	switch where := "in the environment " + environment; {
	case inside.Roots < outside.Roots:
		return Finding{"tls", Remark, fmt.Sprintf("programs %s trust %d certificates, and yours trust %d: list the file or directory with the rest under `sandbox.read` in gitrig.yaml", where, inside.Roots, outside.Roots)}
	case inside.Verdict != outside.Verdict:
		return Finding{"tls", Remark, fmt.Sprintf("Go programs %s, such as go and gh, cannot have the system check a certificate (%s): fetch what they need in a seat with no environment", where, inside.Verdict)}
	default:
		return Finding{"tls", Healthy, "programs " + where + " check certificates as yours do"}
	}
}

// mayNeedKeychain reports whether a seat is Claude Code's, and has no login among its variables.
func (d *doctor) mayNeedKeychain(s rig.Seat) bool {
	env, _ := seat.AgentEnviron(d.home, d.live, s)
	return s.Provider == rig.Claude && !slices.ContainsFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "CLAUDE_CODE_OAUTH_TOKEN" || name == "ANTHROPIC_API_KEY" || name == "ANTHROPIC_AUTH_TOKEN"
	})
}

func tokenRemedy(s rig.Seat) string {
	return "export a token from `claude setup-token` as CLAUDE_CODE_OAUTH_TOKEN, and run `gitrig seats set " + s.Name + " --env 'CLAUDE_CODE_OAUTH_TOKEN=${CLAUDE_CODE_OAUTH_TOKEN}'`"
}

func (d *doctor) launchIn(ctx context.Context, cell *confine.Cell, s rig.Seat) (*Access, error) {
	self, err := os.Executable()
	if err = errors.Join(err, os.MkdirAll(d.home.SeatDir(s.Name), 0o700), cell.Prepare(ctx, d.Progress)); err != nil {
		return nil, err
	}
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "sh", "-c", `git version >&2 && exec "$@"`, "sh", self, ProbeCommand)
	cmd.Dir, cmd.Stderr = d.home.SeatDir(s.Name), &complaint
	if err := cell.Wrap(cmd); err != nil {
		return nil, err
	}
	var inside Access
	out, err := cmd.Output()
	if err = cmp.Or(err, json.Unmarshal(out, &inside)); err != nil {
		return nil, fmt.Errorf("git or gitrig does not run in it (%w): %s; try it with `gitrig env run %s -- git version`", err, text.Line(complaint.String()), s.Environment)
	}
	return &inside, nil
}

// keychainAdvice is for a running seat that is logged out, while doctor itself can open the keychain.
func (d *doctor) keychainAdvice(ctx context.Context, s rig.Seat) string {
	switch {
	case !d.mayNeedKeychain(s) || !opensKeychain(ctx):
		return ""
	case s.Environment != "":
		return ". Its sandbox closes the keychain: " + tokenRemedy(s)
	}
	return ". A rig that was started over SSH or by a system daemon cannot open the keychain: start it from your own login, or " + tokenRemedy(s)
}
