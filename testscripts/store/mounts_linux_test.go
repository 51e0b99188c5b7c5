//go:build real

package store_test

import "testing"

// The rig is copied to a small tmpfs, which is filled and then freed a page at a time. So the write runs out
// of room at each of its steps in turn.
const fullDisk = `
cp -a rigs/. small; export GITRIG_HOME=$PWD/small
tip() { git -C small/dev/state rev-parse main; }
gitrig ticket new before >/dev/null
cat /dev/zero >small/filler 2>/dev/null && exit 1
failed=0 stored=1
while [ $stored -lt 4 ]; do
	was=$(tip)
	if gitrig ticket new "try $failed $stored" >out 2>err; then
		stored=$((stored + 1))
		gitrig ticket show "$(cat out)" >/dev/null
	else
		failed=$((failed + 1))
		grep -q 'nothing was changed.*no space left' err || { cat err; exit 1; }
		[ "$(tip)" = "$was" ]
		truncate -s -$((4096 * (1 + failed / 8))) small/filler
	fi
	[ "$(gitrig ticket list --json | grep -o '"id"' | wc -l)" = $stored ]
done
[ $failed -gt 3 ]
rm small/filler
gitrig ticket new after >/dev/null
rm -r rigs/dev/state; cp -a small/dev/state rigs/dev/state
`

func TestFullDiskChangesNothing(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir small")
	r.output(r.command("unshare", "--map-root-user", "--mount", "sh", "-ec", "mount -t tmpfs -o size=16m tmpfs small"+fullDisk))
	r.checkSound()
}

// Codex's sandbox mounts a writable .git apart from the directory that holds it.
func TestGitDirectoryOnAMountOfItsOwn(t *testing.T) {
	r := newRig(t)
	r.output(r.command("unshare", "--map-root-user", "--mount", "sh", "-ec",
		"mount --bind rigs/dev/state/.git rigs/dev/state/.git; gitrig ticket new first; gitrig ticket new second"))
	r.checkSound()
}
