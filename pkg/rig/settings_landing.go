package rig

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// LandingSettings holds the top-level keys of gitrig.yaml that belong to landing.
type LandingSettings struct{}

func (*LandingSettings) check(Place) {}

// ProjectLanding holds the keys of one project that belong to landing.
type ProjectLanding struct {
	// GateTimeout limits one run of the gate, its set-up included.
	GateTimeout time.Duration `json:"gate_timeout"`
	// GateEnv holds the variables that set-up and the gate get beyond the harmless few.
	GateEnv map[string]string `json:"gate_env"`
	// Batch is the most tickets that one gate run may cover.
	Batch int `json:"batch"`
	// ParallelGates is the most gates that may run at once while the host has room.
	ParallelGates int `json:"parallel_gates"`
	// Approve holds the patterns of the paths that change only with the operator's own approval.
	Approve []string `json:"approve"`
	Forge   Forge    `json:"forge"`
}

// Forge says where a project's pull requests and issues are. What is empty follows from the repository's URL.
type Forge struct {
	Kind ForgeKind `json:"kind"`
	// URL is the repository's web page.
	URL string `json:"url"`
	// TokenEnv names the variable that holds the token for this forge.
	TokenEnv string `json:"token_env"`
	// CloseIssues makes the landing of an imported ticket comment on its issue and close it.
	CloseIssues bool `json:"close_issues"`
}

// ForgeKind names a forge's software.
type ForgeKind string

// Choices lists the kinds.
func (ForgeKind) Choices() []string { return []string{"github", "gitea", "forgejo"} }

// The limits of a project's landing keys.
const (
	MaxBatch         = 256
	MaxParallelGates = 16
)

func (p *ProjectLanding) check(at Place) {
	if here := at.At("gate_timeout"); here.Present() && p.GateTimeout < time.Second {
		here.Faultf("too short: write a time limit such as 10m")
	}
	if here := at.At("batch"); here.Present() && (p.Batch < 1 || p.Batch > MaxBatch) {
		here.Faultf("found %d: write a number of tickets from 1 to %d", p.Batch, MaxBatch)
	}
	if here := at.At("parallel_gates"); here.Present() && (p.ParallelGates < 1 || p.ParallelGates > MaxParallelGates) {
		here.Faultf("found %d: write a number of gates from 1 to %d", p.ParallelGates, MaxParallelGates)
	}
	p.GateTimeout, p.Batch, p.ParallelGates = cmp.Or(p.GateTimeout, 30*time.Minute), cmp.Or(p.Batch, 64), cmp.Or(p.ParallelGates, 3)
	for name, value := range p.GateEnv {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			at.At("gate_env", name).Faultf("not a variable: write NAME: value")
		}
	}
	for i, pattern := range p.Approve {
		glob := pathGlob(pattern)
		if strings.TrimSpace(pattern) == "" || strings.HasPrefix(pattern, "!") || strings.Contains(pattern, `\`) ||
			!doublestar.ValidatePattern(glob) || slices.Contains(strings.Split(glob, "/"), "..") {
			at.At("approve", i).Faultf("%q is not a pattern of paths: write one such as migrations/, *.sql or .github/**/*.yml", pattern)
		}
	}
	if p.Forge.URL = strings.TrimSpace(p.Forge.URL); p.Forge.URL != "" {
		page, err := url.Parse(p.Forge.URL)
		if err != nil || page.Scheme != "https" && page.Scheme != "http" || page.User != nil || !strings.Contains(strings.Trim(page.Path, "/"), "/") {
			at.At("forge", "url").Faultf("not a repository's web page: write one such as https://git.example.com/acme/shop, with no user or token")
		}
	}
}

// NeedsApproval reports whether a change to the file waits for the operator. Letter case does not count, as on
// some file systems it does not.
func (p ProjectLanding) NeedsApproval(file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(p.Approve, func(pattern string) bool {
		glob := pathGlob(pattern)
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

// pathGlob reads a pattern as .gitignore does: one with no slash before its end matches at any depth.
func pathGlob(pattern string) string {
	pattern = strings.ToLower(strings.TrimSpace(pattern))
	if !strings.Contains(strings.TrimRight(pattern, "/"), "/") {
		pattern = "**/" + pattern
	}
	return cmp.Or(strings.TrimLeft(path.Clean(pattern), "/"), "**")
}
