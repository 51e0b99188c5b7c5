package newrig

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/rig"
)

func projectName(repo string) string {
	repo = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(repo, "/"), ".git"), "/")
	return defaultName(repo[strings.LastIndexAny(repo, "/:")+1:], "project")
}

// resolveProject makes a path absolute and proves that it is a repository. A URL is first contacted by `gitrig up`.
func resolveProject(ctx context.Context, p rig.Project) (rig.Project, error) {
	switch {
	case p.Repo == "" && p.Gate+p.Branch+p.Setup == "":
		return p, nil
	case p.Repo == "":
		return p, fault.Invalid.Errorf("--repo is missing: give the project's URL or path")
	case strings.TrimSpace(p.Gate) == "":
		return p, fault.Invalid.Errorf("--gate is missing: give the command that tests the project, such as 'go test ./...'")
	case rig.IsURL(p.Repo) && !files.Exists(p.Repo):
		if problem := rig.RepoProblem(p.Repo); problem != "" {
			return p, fault.Invalid.Errorf("--repo: %s", problem)
		}
		return p, nil
	}
	path, err := filepath.Abs(rig.ExpandHome(p.Repo))
	if err != nil {
		return p, err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return p, fault.Invalid.Errorf("--repo: there is no directory %s: give a git URL, a bare repository or a checkout", path)
	}
	if filepath.Base(path) == ".git" {
		path = filepath.Dir(path)
	}
	wanted := "HEAD"
	if p.Branch != "" {
		wanted = "refs/heads/" + p.Branch
	}
	switch tip, err := git.At(path).Resolve(ctx, wanted); {
	case git.ExitCode(err) > 0:
		return p, fault.Invalid.Errorf("--repo: %s is not the top of a git repository (%w): give a git URL, a bare repository or a checkout", path, err)
	case err != nil:
		return p, err
	case tip == "":
		return p, fault.Invalid.Errorf("--repo: %s has no commit on %s: make one, or name another branch with --branch", path, cmp.Or(p.Branch, "its default branch"))
	}
	p.Repo = path
	return p, nil
}

// withProject returns the content of gitrig.yaml with a project added, if one is given.
func withProject(settings []byte, p rig.Project) ([]byte, error) {
	if p.Repo == "" {
		return settings, nil
	}
	return rig.AddProject(settings, projectName(p.Repo), p)
}
