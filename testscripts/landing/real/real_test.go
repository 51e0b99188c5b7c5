//go:build real

// Package real tests landing with programs beyond git: ssh-keygen, git-lfs, bubblewrap and unshare.
package real

import (
	"testing"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/train"
)

func TestScripts(t *testing.T) { harness.Run(t, train.Verbs()) }
