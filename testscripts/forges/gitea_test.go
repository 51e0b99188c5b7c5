//go:build real

package forges

import "testing"

func TestGitea(t *testing.T) { everything(t, Gitea(t), 51) }
