package landing

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/proc"
)

// workspace is a checkout for gates. Between two of them it keeps what set-up made and nothing else, so that no
// ticket passes or fails by what another left behind.
type workspace struct {
	Job
	dir    string
	source string // the git directory whose objects it borrows
	env    []string
	mark   proc.Mark
}

// readiness records a set-up that succeeded. It lies beside the workspace, out of a confined gate's reach.
type readiness struct {
	Recipe string   `json:"recipe"`
	Commit string   `json:"commit"`
	Made   []string `json:"made"`
}

func (w workspace) readinessPath() string { return w.dir + ".json" }

// recipe changes with a reboot too, as a power cut may have emptied what set-up made.
func (w workspace) recipe() string {
	return digest(w.Mirror.Project.Setup, w.Mirror.Project.GateEnv, proc.Boot())
}

// repo gives git no more than the gate has, since an earlier gate could write the checkout's configuration.
func (w workspace) repo(extra ...string) git.Repo {
	return git.Repo{Dir: w.dir, Confine: func(cmd *exec.Cmd) error {
		cmd.Args = slices.Insert(cmd.Args, 1, "-c", "core.hooksPath="+os.DevNull, "-c", "core.fsmonitor=false")
		cmd.Env = slices.Concat(w.env, extra, []string{w.mark.Variable(), "GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(w.dir)})
		return w.Cell.Wrap(cmd)
	}}
}

func (w workspace) run(ctx context.Context) (Verdict, error) {
	if verdict, err := w.prepare(ctx); verdict != Passed || err != nil {
		return verdict, err
	}
	return w.shell(ctx, w.Command, Failed)
}

// prepare puts the workspace at the commit, with set-up done. Whatever stands in the way of that is thrown away.
func (w workspace) prepare(ctx context.Context) (_ Verdict, err error) {
	last, _ := files.ReadJSON[readiness](w.readinessPath())
	kept := w.stillGood(ctx, last)
	if !kept {
		last.Made = nil
		if err := os.RemoveAll(w.readinessPath()); err != nil {
			return SetupFailed, err
		}
	}
	if !files.Exists(filepath.Join(w.dir, ".git")) || w.checkOut(ctx, last.Made) != nil {
		if ctx.Err() != nil {
			return SetupFailed, ctx.Err()
		}
		if err := w.create(ctx); err != nil {
			return SetupFailed, err
		}
		// Here the commit can be at fault, as with a submodule that points nowhere. It is not if git was killed.
		if kept, err = false, w.checkOut(ctx, nil); err != nil {
			_, _ = fmt.Fprintf(w.Log, "gitrig: %v\n", err)
			if ctx.Err() == nil && git.ExitCode(err) < 0 {
				return SetupFailed, err
			}
			return SetupFailed, ctx.Err()
		}
	}
	if kept || w.Mirror.Project.Setup == "" {
		return Passed, nil
	}
	return w.setUp(ctx)
}

// manifests are the files from which package managers install, as patterns of their names.
var manifests = []string{
	"package.json", "*-lock.json", "*-lock.yaml", "*.lock", "*.lockb", "npm-shrinkwrap.json", "pnpm-workspace.yaml", ".npmrc", ".nvmrc", ".tool-versions",
	"go.mod", "go.sum", "go.work", "Cargo.toml", "requirements*.txt", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.y*ml",
	"Gemfile", "*.gemspec", "composer.json", "pom.xml", "*.gradle", "*.gradle.kts", "mix.exs", "*.csproj", "Package.swift", "Podfile", "pubspec.yaml",
	"Makefile", "CMakeLists.txt", "configure.ac", "meson.build", ".gitmodules",
}

// stillGood reports whether an earlier set-up serves this commit: what it made is there, and no manifest has changed,
// nor any file that the command names.
func (w workspace) stillGood(ctx context.Context, last readiness) bool {
	if last.Recipe != w.recipe() || slices.ContainsFunc(last.Made, func(made string) bool { return !files.Exists(filepath.Join(w.dir, made)) }) {
		return false
	}
	changed, err := changesBetween(ctx, git.At(w.source), last.Commit, w.Commit)
	words := strings.FieldsFunc(w.Mirror.Project.Setup, func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()='\"", r) })
	return err == nil && !slices.ContainsFunc(changed.paths, func(file string) bool {
		return slices.Contains(words, file) || slices.Contains(words, "./"+file) || slices.ContainsFunc(manifests, func(pattern string) bool {
			matched, _ := path.Match(pattern, path.Base(file))
			return matched
		})
	})
}

func (w workspace) create(ctx context.Context) error {
	for _, stale := range []string{w.readinessPath(), w.dir} {
		if err := removeTree(stale); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(w.dir), 0o700); err != nil {
		return err
	}
	err := git.At(filepath.Dir(w.dir)).Do(ctx, "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin",
		"--config=gc.auto=0", "--config=core.logAllRefUpdates=false", "--", w.source, w.dir)
	if err != nil {
		return err
	}
	// A clone of a shallow repository borrows nothing by itself.
	return files.Write(filepath.Join(w.dir, ".git", "objects", "info", "alternates"), []byte(filepath.Join(w.source, "objects")+"\n"), 0o644)
}

// removeTree also removes directories that were made read-only, as Go's module cache is.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func (w workspace) checkOut(ctx context.Context, keep []string) error {
	clean := []string{"clean", "--quiet", "-ffdx"}
	for _, made := range keep {
		clean = append(clean, "--exclude="+git.Pattern(made))
	}
	repo := w.repo()
	steps := [][]string{{"checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", w.Commit, "--"}, clean}
	if w.Target.Tip != "" {
		steps = append(steps, []string{"update-ref", "refs/remotes/origin/" + w.Target.Branch, w.Target.Tip})
	}
	for _, step := range steps {
		if err := repo.Do(ctx, step...); err != nil {
			return err
		}
	}
	if !files.Exists(filepath.Join(w.dir, ".gitmodules")) {
		return nil
	}
	// Relative addresses count from the real repository. One on this machine may have its submodules there too.
	asProject := []string{"-c", "remote.origin.url=" + w.Mirror.Project.Repo}
	if w.Mirror.IsLocal() {
		asProject = append(asProject, "-c", "protocol.file.allow=always")
	}
	if agent := os.Getenv("SSH_AUTH_SOCK"); agent != "" && w.Cell == nil {
		repo = w.repo("SSH_AUTH_SOCK=" + agent)
	}
	for _, step := range [][]string{{"sync", "--quiet"}, {"update", "--quiet", "--init", "--force"}} {
		if err := repo.Do(ctx, slices.Concat(asProject, []string{"submodule"}, step, []string{"--recursive"})...); err != nil {
			return err
		}
	}
	if len(keep) > 0 {
		return nil // set-up may have built in them
	}
	return repo.Do(ctx, "submodule", "--quiet", "foreach", "--recursive", "git clean --quiet -ffdx")
}

func (w workspace) setUp(ctx context.Context) (Verdict, error) {
	_, _ = fmt.Fprintf(w.Log, "gitrig: set-up: `%s`\n", w.Mirror.Project.Setup)
	if verdict, err := w.shell(ctx, w.Mirror.Project.Setup, SetupFailed); verdict != Passed {
		return verdict, err
	}
	// What a set-up does to tracked files is undone by the next checkout, so such a one runs every time.
	if untouched, err := w.repo().Test(ctx, "diff", "--quiet", "--no-ext-diff", "--ignore-submodules=untracked", "HEAD", "--"); err != nil {
		return SetupFailed, err
	} else if !untouched {
		return Passed, nil
	}
	made, err := w.repo().Output(ctx, nil, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return SetupFailed, err
	}
	return Passed, files.WriteJSON(w.readinessPath(), readiness{Recipe: w.recipe(), Commit: w.Commit, Made: git.Fields(made)})
}
