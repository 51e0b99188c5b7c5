//go:build real

package store_test

import "testing"

// The rig runs on ext4 in a loop device, which needs root. A copy of the image holds only what the kernel
// has sent to the device, as a disk does after a power cut. A file mounted over the boot id is the restart.
const powerCut = `
truncate -s 64M disk; mkfs.ext4 -q disk; mkdir before after; mount -o loop disk before
cp -a rigs/dev before; sync -f before
export GITRIG_HOME=$PWD/before
for i in $(seq 40); do gitrig ticket new "ticket $i" >>acknowledged; done
gitrig ticket list --json >listed
cp --sparse=always disk cut
umount before; mount -o loop cut after
export GITRIG_HOME=$PWD/after

if git -C after/dev/state fsck --strict >/dev/null 2>&1 && [ "$(git -C after/dev/state rev-list --count main)" -gt 40 ]; then
	echo 'the cut dropped nothing, so it proves nothing' >&2; exit 1
fi
cat /proc/sys/kernel/random/uuid >boot; mount --bind boot /proc/sys/kernel/random/boot_id
gitrig ticket list --json | cmp - listed
for id in $(cat acknowledged); do gitrig ticket show "$id" >/dev/null; done
gitrig ticket new after >/dev/null
rm -r rigs/dev/state; cp -a after/dev/state rigs/dev/state
`

func TestPowerCutOnExt4(t *testing.T) {
	r := newRig(t)
	r.output(r.command("unshare", "--mount", "sh", "-ec", powerCut))
	r.checkSound()
}
