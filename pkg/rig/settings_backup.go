package rig

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// BackupSettings holds the top-level keys of gitrig.yaml that belong to backup.
type BackupSettings struct {
	Backup Backup `json:"backup"`
}

// Backup says where the tick keeps a copy of the rig. Without a Remote it keeps none.
type Backup struct {
	Remote string        `json:"remote"` // a git URL or an absolute path
	Every  time.Duration `json:"every"`
}

const defaultBackupPace = 10 * time.Minute

func (s *BackupSettings) check(at Place) {
	b, at := &s.Backup, at.At("backup")
	if !at.Present() {
		return
	}
	b.Remote = ExpandHome(strings.TrimSpace(b.Remote))
	if problem := RepoProblem(b.Remote); problem != "" {
		at.At("remote").Faultf("%s", problem)
	}
	if !at.At("every").Present() {
		b.Every = defaultBackupPace
	} else if b.Every < time.Second {
		at.At("every").Faultf("too often: write 1s or more, such as 10m")
	}
}

// MoveProject changes one project's repository in the content of gitrig.yaml.
func MoveProject(saved []byte, name, repo string) ([]byte, error) {
	return rewrite(SettingsFile, saved, func(root *yaml.Node) *yaml.Node {
		projects := valueOf(root, "projects")
		return with(root, "projects", with(projects, name, withText(valueOf(projects, name), "repo", repo)))
	})
}
