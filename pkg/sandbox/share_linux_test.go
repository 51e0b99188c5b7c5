package sandbox

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gitrig/pkg/files"
)

func TestOnlyAWholeObjectPassesBetweenTheSides(t *testing.T) {
	const first, renewed, users, blank = `{"token":{"key":"1"}}`, `{"token":2}`, `{"token":3}`, `{"token":{"key":""}}`
	write := func(path, content string) error { return files.Write(path, []byte(content), 0o600) }
	for name, c := range map[string]struct {
		change          func(inside, outside string) error
		inside, outside string
	}{
		"renewed inside":  {func(in, _ string) error { return write(in, renewed) }, renewed, renewed},
		"renewed outside": {func(_, out string) error { return write(out, users) }, users, users},
		"renewed on both": {func(in, out string) error { _ = write(in, renewed); return write(out, users) }, users, users},
		"other secrets":   {func(_, out string) error { return write(out, `{"mcpKey":1,"token":3}`) }, users, `{"mcpKey":1,"token":3}`},
		"renewed beside other secrets": {func(in, out string) error {
			_ = write(out, `{"mcpKey":1,"token":{"key":"1"}}`)
			return write(in, `{"mcpKey":9,"token":2}`)
		}, "", `{"mcpKey":1,"token":2}`},
		"refused inside":                     {func(in, _ string) error { return write(in, blank) }, blank, first},
		"refused outside":                    {func(_, out string) error { return write(out, blank) }, blank, blank},
		"renewed inside and refused outside": {func(in, out string) error { _ = write(in, renewed); return write(out, blank) }, renewed, renewed},
		"half written":                       {func(in, _ string) error { return write(in, `{"tok`) }, "", first},
		"emptied":                            {func(in, _ string) error { return write(in, `{}`) }, "", first},
		"removed inside":                     {func(in, _ string) error { return os.Remove(in) }, "", first},
		"a pipe inside":                      {func(in, _ string) error { _ = os.Remove(in); return syscall.Mkfifo(in, 0o600) }, "", first},
		"a link inside": {func(in, out string) error {
			_, _ = os.Remove(in), write(out+".other", renewed)
			return os.Symlink(out+".other", in)
		}, "", first},
		"logged out outside": {func(in, out string) error { _ = write(in, renewed); return os.Remove(out) }, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "login.json")
			inside := filepath.Join(dir, "login.json")
			root, err := os.OpenRoot(dir)
			if err != nil {
				t.Fatal(err)
			}
			defer root.Close()
			s := &sharedFile{outside: outside, inside: root, name: "login.json", withheld: []string{"mcp"}}
			for _, step := range []func() error{func() error { return write(outside, first) }, s.sync, func() error { return c.change(inside, outside) }, s.sync} {
				if err := step(); err != nil {
					t.Fatal(err)
				}
			}
			if got, _ := os.ReadFile(outside); string(got) != c.outside {
				t.Errorf("outside has %q, want %q", got, c.outside)
			}
			if got, _ := json.Marshal(readObject(root.OpenFile, "login.json")); c.inside != "" && string(got) != c.inside {
				t.Errorf("inside has %q, want %q", got, c.inside)
			}
		})
	}
}
