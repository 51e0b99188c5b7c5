// Package backup copies a rig to a git remote, and makes the rig again from that copy.
//
// A backup is a set of branches under gitrig/RIG/, so one remote can hold several rigs:
//
//	format-N                       says by its name how the rest is to be read; a backup without one has format 1
//	state                          STATE, which only ever moves forward
//	dev, live                      the rig's files, as committed and as installed, without secrets
//	work/PROJECT/ID/branch         a ticket's branch, with its builder's commits that were not pushed
//	work/PROJECT/ID/unfinished-N   the uncommitted files of its claim N, as a commit on top
//	work/PROJECT/ID/COMMIT         each commit that was submitted for it
package backup

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/rig"
	"gitrig/pkg/store"
)

const (
	refRoot    = "refs/heads/gitrig/"
	stateRef   = "state"
	devRef     = "dev"
	liveRef    = "live"
	branchName = "branch"

	unfinishedPrefix = "unfinished-"
	formatPrefix     = "format-"
)

// refsPerCommand keeps a command line short.
const refsPerCommand = 500

// refs maps the names of refs to commits.
type refs map[string]string

// refPart spells a rig's or a project's name so that git takes it: names may have dots where refs may not.
func refPart(name string) string { return strings.ReplaceAll(name, ".", "+") }

func nameOf(part string) string { return strings.ReplaceAll(part, "+", ".") }

func formatRef() string { return formatPrefix + strconv.Itoa(store.Format) }

func workPrefix(project string) string { return "work/" + refPart(project) + "/" }

// parseRefs reads lines of a commit, a tab and a ref, and keeps those under prefix, without it.
func parseRefs(listing, prefix string) refs {
	found := refs{}
	for line := range strings.Lines(listing) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if name, ok := strings.CutPrefix(ref, prefix); ok {
			found[name] = commit
		}
	}
	return found
}

// under returns the refs that start with prefix, without it.
func (r refs) under(prefix string) refs {
	found := refs{}
	for ref, commit := range r {
		if name, ok := strings.CutPrefix(ref, prefix); ok {
			found[name] = commit
		}
	}
	return found
}

// locate returns a repository's address in a form that means the same in any directory.
func locate(what, address string) (string, error) {
	if address != "" && !rig.IsURL(address) {
		var err error
		if address, err = filepath.Abs(rig.ExpandHome(address)); err != nil {
			return "", err
		}
	}
	if problem := rig.RepoProblem(address); problem != "" {
		return "", fault.Invalid.Errorf("%s: %s", what, problem)
	}
	return address, nil
}

// list returns the refs of every backup at a remote.
func list(ctx context.Context, from git.Repo, remote string) (refs, error) {
	listing, err := from.Run(ctx, "ls-remote", "--heads", "--", remote, refRoot+"*")
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: check that it is a git repository and that you have access (`git init --bare --object-format=sha1 DIR` makes one): %w", remote, err)
	}
	return parseRefs(listing, refRoot), nil
}

// shelf is one rig's place at a remote.
type shelf struct {
	remote, prefix string
	has            refs
}

// shelfOf refuses a backup that a newer gitrig wrote, which can be neither read nor added to.
func shelfOf(remote, rigName string, all refs) (shelf, error) {
	part := refPart(rigName) + "/"
	s := shelf{remote: remote, prefix: refRoot + part, has: all.under(part)}
	for number := range s.has.under(formatPrefix) {
		if format, _ := strconv.Atoi(number); format > store.Format {
			return s, fault.Refused.Errorf("the backup of %s at %s has format %d, and this gitrig knows formats up to %d: use a newer gitrig", rigName, remote, format, store.Format)
		}
	}
	return s, nil
}

// put moves the refs that differ. An empty commit removes its ref. Without force, each may only move forward.
func (s shelf) put(ctx context.Context, from git.Repo, wanted refs, force bool) error {
	var specs []string
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[name] != s.has[name] {
			specs = append(specs, wanted[name]+":"+s.prefix+name)
		}
	}
	push := []string{"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
	if force {
		push = append(push, "--force")
	}
	for some := range slices.Chunk(specs, refsPerCommand) {
		if err := from.Do(ctx, slices.Concat(push, []string{"--", s.remote}, some)...); err != nil {
			return fmt.Errorf("pushing to %s: %w", s.remote, err)
		}
	}
	return nil
}

// fetch brings refs into a repository.
func fetch(ctx context.Context, into git.Repo, from string, specs ...string) error {
	options := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules", "--update-shallow", "--"}
	return into.Do(ctx, slices.Concat(options, []string{from}, specs)...)
}
