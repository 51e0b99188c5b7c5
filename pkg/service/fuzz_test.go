package service

import (
	"strings"
	"testing"
)

func FuzzUnitIn(f *testing.F) {
	const terminal = "0::/user.slice/user-1000.slice/user@1000.service/app.slice/vte-spawn-1.scope\n"
	f.Add("3:memory:/user.slice/user-1000.slice/user@1000.service\n")
	f.Add("0::/user.slice/user-10001.slice/session-2.scope\n")
	f.Add("1:name=systemd:/user.slice/user-1000.slice/session-2.scope\n")
	f.Fuzz(func(t *testing.T, groups string) {
		unit, _ := unitIn(groups, 1000)
		if unit != "" && !strings.Contains(groups, "/user-1000.slice/") {
			t.Errorf("%q is another user's, and gives %s", groups, unit)
		}
		// Lines that name no unit of the user's hide none that follows.
		if after, managed := unitIn(groups+"\n"+terminal, 1000); unit == "" && (after != "vte-spawn-1.scope" || !managed) {
			t.Errorf("after %q comes %q", groups, after)
		}
	})
}
