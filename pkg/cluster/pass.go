// Package cluster is the rig's side of its Nomad nodes: the jobs that it runs there, and the door through which they
// reach it. With no Nomad address in gitrig.yaml, none of it runs.
package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gitrig/pkg/door"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
)

// pass is the rig's record of one job, and that job's right to come through the door. It is written before the job
// is submitted and removed after the job is, so no crash leaves a job unrecorded.
type pass struct {
	Identity door.Identity `json:"identity"`
	Job      string        `json:"job"`
	// Nomad is what the job was submitted with, so that it can be stopped whatever LIVE says by then.
	Nomad rig.Nomad `json:"nomad"`
	// Seat is set for a seat's job. A gate's has Project, and the Owner that waits for its verdict.
	Seat    string  `json:"seat,omitempty"`
	Project string  `json:"project,omitempty"`
	Owner   proc.ID `json:"owner,omitzero"`
	// Door is the socket that answers its calls.
	Door string `json:"door"`
}

func passPath(h home.Rig, fingerprint string) string {
	return h.Private("cluster", "passes", fingerprint+".json")
}

func (p pass) store(h home.Rig) error {
	return files.WriteJSON(passPath(h, p.Identity.Fingerprint()), p)
}

func (p pass) revoke(h home.Rig) error { return os.RemoveAll(passPath(h, p.Identity.Fingerprint())) }

func passes(h home.Rig) (all []pass) {
	dir := filepath.Dir(passPath(h, ""))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if p, err := files.ReadJSON[pass](filepath.Join(dir, entry.Name())); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			all = append(all, p)
		}
	}
	return all
}

// ownIdentity is the key of the rig's door. It also tells the rig's jobs from those of another with the same name.
func ownIdentity(h home.Rig) (door.Identity, error) {
	unlock, err := files.Lock(context.Background(), h.Private("locks", "cluster"))
	if err != nil {
		return door.Identity{}, err
	}
	defer unlock()
	path := h.Private("cluster", "identity.json")
	own, err := files.ReadJSON[door.Identity](path)
	if errors.Is(err, fs.ErrNotExist) {
		if own, err = door.NewIdentity(); err == nil {
			err = files.WriteJSON(path, own)
		}
	}
	return own, err
}

// label is the name of a job, or of its home on a node. None is the beginning of another.
func label(h home.Rig, own door.Identity, name string) string {
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	return fmt.Sprintf("%s%.40s.%.4x", prefix(h, own), plain, sha256.Sum256([]byte(name)))
}

func prefix(h home.Rig, own door.Identity) string {
	return fmt.Sprintf("gitrig.%.30s.%.8s.", h.Name, own.Fingerprint())
}

// job describes the pass's job, which works in the named home on its node.
func (p pass) job(h home.Rig, own door.Identity, slot string) (nomad.Job, error) {
	secret, err := json.Marshal(Orders{
		Door: door.Remote{Address: p.Nomad.Door, Server: own.Certificate, Caller: p.Identity},
		Rig:  h.Name, Slot: slot, Seat: p.Seat,
	})
	return nomad.Job{
		ID: p.Job, Batch: p.Seat == "", Command: []string{p.Nomad.Binary, nomad.NodeCommand, RunCommand}, Secret: secret,
		Datacenters: p.Nomad.Datacenters, CPU: p.Nomad.CPU, Memory: p.Nomad.Memory,
	}, err
}

// withdraw removes a gate's job. The gate itself also ends when its next report is refused.
func (p pass) withdraw(ctx context.Context, h home.Rig) error {
	client, err := nomad.New(p.Nomad.Address)
	if err == nil {
		err = client.Withdraw(ctx, p.Job)
	}
	if err != nil {
		return err
	}
	return cmp.Or(os.RemoveAll(p.Door), p.revoke(h))
}

// Sweep removes the jobs of gates whose verdict nobody is left to take.
func Sweep(ctx context.Context, h home.Rig) (err error) {
	for _, p := range passes(h) {
		if p.Seat == "" && !p.Owner.Alive() {
			err = errors.Join(err, p.withdraw(ctx, h))
		}
	}
	return err
}
