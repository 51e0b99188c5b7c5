// Package token issues and checks the bearer tokens of the rig's page and API.
package token

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"gitrig/pkg/clock"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
)

// How long a token lasts.
const (
	DefaultLife = 7 * 24 * time.Hour
	MaxLife     = 366 * 24 * time.Hour
)

const keySize = 32

// Grant is the record of a token, without the token. A token is good only while its grant stands.
type Grant struct {
	ID      string    `json:"id"`
	User    string    `json:"user"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
}

// Both the key and the grants are where no confined seat can read.
func keyPath(h home.Rig) string              { return h.Private("token.key") }
func grantPath(h home.Rig, id string) string { return h.Private("tokens", id+".json") }

func readKey(h home.Rig) ([]byte, error) {
	key, err := os.ReadFile(keyPath(h))
	if err == nil && len(key) != keySize {
		return nil, fmt.Errorf("%s is damaged: delete it, which revokes every token", keyPath(h))
	}
	return key, err
}

// signingKey makes the key the first time that it is needed.
func signingKey(h home.Rig) ([]byte, error) {
	unlock, err := files.Lock(context.Background(), h.Private("locks", "token-key"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	key, err := readKey(h)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	// The tokens of a key that was deleted are no good.
	if err := os.RemoveAll(filepath.Dir(grantPath(h, ""))); err != nil {
		return nil, err
	}
	key = make([]byte, keySize)
	_, _ = rand.Read(key) // never fails
	return key, files.Keep(keyPath(h), key)
}

// Issue returns a new token for a user.
func Issue(h home.Rig, user string, life time.Duration) (string, error) {
	switch err := environment.CheckOwner(user); {
	case err != nil:
		return "", fault.Invalid.Errorf("%q cannot be a user's name: %s", user, environment.ProblemsOf(err)[0].Suggestion)
	case user == ledger.System.Name:
		return "", fault.Invalid.Errorf("%q is the rig's own name in the journal: choose another", user)
	case life < time.Second || life > MaxLife:
		return "", fault.Invalid.Errorf("a token cannot last %s: give a time from 1s to %.0fh", life, MaxLife.Hours())
	}
	key, err := signingKey(h)
	if err != nil {
		return "", err
	}
	now := clock.Now().Truncate(time.Second)
	grant := Grant{ID: strings.ToLower(rand.Text()[:12]), User: user, Issued: now, Expires: now.Add(life)}
	if err := errors.Join(dropExpired(h), files.WriteJSON(grantPath(h, grant.ID), grant)); err != nil {
		return "", err
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		ID: grant.ID, Subject: user, IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(grant.Expires),
	}).SignedString(key)
}

// Verify returns a token's grant, or says why the token is no good.
func Verify(h home.Rig, token string) (Grant, error) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return readKey(h) },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired(), jwt.WithTimeFunc(clock.Now))
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Grant{}, fault.Refused.Errorf("the token has expired")
	case err != nil:
		return Grant{}, fault.Refused.Errorf("the token is not one of this rig's")
	}
	grant, err := files.ReadJSON[Grant](grantPath(h, claims.ID))
	if err != nil {
		return Grant{}, fault.Refused.Errorf("the token has been revoked")
	}
	return grant, nil
}

// grants returns them all, oldest first. One that cannot be read or has no key admits no one, so it is left out.
func grants(h home.Rig) []Grant {
	all := []Grant{}
	if !files.Exists(keyPath(h)) {
		return all
	}
	entries, _ := os.ReadDir(filepath.Dir(grantPath(h, "")))
	for _, entry := range entries {
		if grant, err := files.ReadJSON[Grant](grantPath(h, strings.TrimSuffix(entry.Name(), ".json"))); err == nil {
			all = append(all, grant)
		}
	}
	slices.SortStableFunc(all, func(a, b Grant) int { return a.Issued.Compare(b.Issued) })
	return all
}

func (g Grant) expired() bool { return !clock.Now().Before(g.Expires) }

// List returns the grants of the tokens that are good, oldest first.
func List(h home.Rig) []Grant { return slices.DeleteFunc(grants(h), Grant.expired) }

func drop(h home.Rig, match func(Grant) bool) (dropped int, err error) {
	for _, grant := range grants(h) {
		if match(grant) {
			dropped, err = dropped+1, errors.Join(err, os.RemoveAll(grantPath(h, grant.ID)))
		}
	}
	return dropped, err
}

func dropExpired(h home.Rig) error {
	_, err := drop(h, Grant.expired)
	return err
}

// Revoke ends the token that has this id, or all of a user's, and returns how many that was.
func Revoke(h home.Rig, idOrUser string) (int, error) {
	dropped, err := drop(h, func(g Grant) bool { return !g.expired() && (g.ID == idOrUser || g.User == idOrUser) })
	if dropped == 0 {
		return 0, fault.NotFound.Errorf("no token has the id or the user %q: `gitrig token --list` shows them", idOrUser)
	}
	return dropped, err
}
