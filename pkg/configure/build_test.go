package configure

import (
	"strings"
	"testing"

	"gitrig/pkg/git"
	"gitrig/pkg/rig"
)

func TestCommitTakesAnyNameAndContent(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	dev, ctx := At(t.TempDir()), t.Context()
	must := func(out string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	commit := func(change func(*Edit)) string {
		t.Helper()
		return must(dev.Commit(ctx, "a <b>\nc", func(e *Edit) (string, error) { change(e); return "done\nreset x", nil }))
	}
	must("", dev.Init(ctx))
	all := map[string]rig.File{"empty": {}, "bin/run": {Data: []byte("\x00\r\ndone\n"), Executable: true}}
	odd := []string{`"quoted"`, `back\slash\n`, "two\nlines", " é \t", "-f", ":(top)*"}
	for _, name := range odd {
		all[name] = rig.File{Data: []byte(name)}
	}
	first := commit(func(e *Edit) { e.Add(all) })
	for name, file := range all {
		if got := must(dev.Output(ctx, nil, "cat-file", "blob", first+":"+name)); got != string(file.Data) {
			t.Errorf("%q holds %q", name, got)
		}
	}
	if again := commit(func(e *Edit) { e.Add(all) }); again != "" {
		t.Errorf("the same files made the commit %s", again)
	}
	last := commit(func(e *Edit) {
		for _, name := range odd {
			e.Delete(name)
		}
	})
	for args, want := range map[string]string{
		"status --porcelain":                                "",
		"fsck --strict --no-dangling":                       "",
		"log --format=%an":                                  "a b c\na b c",
		"for-each-ref --format=%(refname)=%(objectname)":    MainRef + "=" + last,
		"ls-tree -r --format=%(objectmode):%(path) " + last: "100755:bin/run\n100644:empty",
	} {
		if got := must(git.At(dev.Dir).Run(ctx, strings.Fields(args)...)); got != want {
			t.Errorf("git %s prints %q, want %q", args, got, want)
		}
	}
}
