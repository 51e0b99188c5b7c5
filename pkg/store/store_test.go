package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// byWord indexes the files under t/ by their first word.
var byWord = Index{Name: "words", Dir: "t", Version: 1, Row: func(_ string, data []byte) (string, []byte, error) {
	key, _, _ := strings.Cut(string(data), " ")
	if key == "bad" {
		return "", nil, errors.New("a bad word")
	}
	return key, data, nil
}}

// fixture is a store beside a plain map of what it should hold.
type fixture struct {
	*Store
	t     failer
	model map[string]string

	mu       sync.Mutex
	warnings []string
}

func create(t failer, dir string) *fixture {
	t.Helper()
	check(t, Create(dir, nil))
	f := &fixture{t: t, model: map[string]string{formatFile: string(formatContent())}}
	f.open(dir)
	return f
}

func (f *fixture) open(dir string) {
	f.t.Helper()
	var err error
	f.Store, err = Open(dir, Options{Indexes: []Index{byWord}, Warn: func(text string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.warnings = append(f.warnings, text)
	}})
	check(f.t, err)
}

const deleted = "(deleted)"

func stage(tx *Tx, model, writes map[string]string) {
	for path, content := range writes {
		if model[path] = content; content == deleted {
			tx.Delete(path)
			delete(model, path)
		} else {
			tx.Write(path, []byte(content))
		}
	}
}

func (f *fixture) try(writes map[string]string) error {
	model := maps.Clone(f.model)
	err := f.Update(func(tx *Tx) (Message, error) {
		stage(tx, model, writes)
		return Message{Actor: "test", Text: "write"}, nil
	})
	if err == nil {
		f.model = model
	}
	return err
}

func (f *fixture) put(path, content string) {
	f.t.Helper()
	check(f.t, f.try(map[string]string{path: content}))
}

func (f *fixture) view() *Snapshot {
	f.t.Helper()
	v, err := f.View()
	check(f.t, err)
	return v
}

// everything reads a whole directory through a Reader.
func everything(r Reader, dir string, into map[string]string) error {
	names, err := r.List(dir)
	if err == nil && (!slices.IsSorted(names) || len(names) == 0) {
		err = fmt.Errorf("%q lists %q", dir, names)
	}
	for _, name := range names {
		data, readErr := r.Read(dir + name)
		if errors.Is(readErr, fs.ErrNotExist) {
			readErr = everything(r, dir+name+"/", into)
		} else {
			into[dir+name] = string(data)
		}
		err = errors.Join(err, readErr)
	}
	return err
}

func sameFiles(r Reader, model map[string]string) error {
	got := map[string]string{}
	if err := everything(r, "", got); err != nil || maps.Equal(got, model) {
		return err
	}
	return fmt.Errorf("the store holds %.40q, want %.40q", got, model)
}

func sameRows(r Reader, model map[string]string, prefix string) error {
	var got, want []string
	for path, content := range model {
		if key, _, _ := strings.Cut(content, " "); strings.HasPrefix(path, "t/") && key != "" && strings.HasPrefix(key, prefix) {
			want = append(want, key+"\x00"+path+"\x00"+content)
		}
	}
	slices.Sort(want)
	for row, err := range r.Scan(byWord.Name, prefix) {
		if err != nil {
			return err
		}
		got = append(got, row.Key+"\x00"+row.Path+"\x00"+string(row.Value))
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("scanning %q gives %.40q, want %.40q", prefix, got, want)
	}
	return nil
}

// sound checks the commits, the index, the readable files and git's own verdict.
func (f *fixture) sound(t *testing.T) {
	f.t.Helper()
	check(f.t, errors.Join(sameFiles(f.view(), f.model), sameRows(f.view(), f.model, "")))
	problems, err := f.Verify(t.Context())
	if err != nil || len(problems) > 0 {
		f.t.Fatalf("Verify: %v, %v", problems, err)
	}
}

// reboot makes the mark look like one from an earlier boot.
func reboot(t failer, dir string) {
	t.Helper()
	log, err := newStore(dir, Options{}).openLog()
	check(t, err)
	log.mark.Boot[0]++
	check(t, errors.Join(log.saveMark(), log.Close()))
}

func TestAgreesWithAMap(t *testing.T) {
	paths := rapid.SampledFrom([]string{"t/a/1", "t/a/2", "t/a.b", "t/a-", "t/a0", "t/b/c/1", "t/b/c/2", "t/é f", "m/1", "top"})
	contents := rapid.OneOf(rapid.Just(deleted), rapid.Just(""), rapid.Custom(func(t *rapid.T) string {
		return rapid.StringMatching(`[xy]{0,3}`).Draw(t, "key") + " " + strings.Repeat("v", rapid.SampledFrom([]int{1, 300, 5000, 40000}).Draw(t, "size"))
	}))
	prefixes := rapid.StringMatching(`[xy]{0,2}`)
	dir := filepath.Join(t.TempDir(), "a [store]")
	f := create(t, dir)
	rapid.Check(t, func(rt *rapid.T) {
		f.t = rt
		old, oldModel := f.view(), f.model
		for range rapid.IntRange(1, 4).Draw(rt, "steps") {
			switch rapid.IntRange(0, 12).Draw(rt, "step") {
			case 0:
				check(rt, os.RemoveAll(f.ownPath(indexDir)))
			case 1:
				if cache, _ := os.ReadFile(f.tablePath(byWord)); len(cache) > 0 {
					at := int(rapid.Float64Range(0, 0.999).Draw(rt, "at") * float64(len(cache)))
					damaged := [][]byte{cache[:at], slices.Concat(cache[:at], cache[at+1:]), slices.Concat(cache[:at], []byte{cache[at] ^ 1}, cache[at+1:])}
					check(rt, os.WriteFile(f.tablePath(byWord), damaged[rapid.IntRange(0, 2).Draw(rt, "damage")], 0o600))
				}
			case 2:
				f.open(dir)
			default:
				writes, model := rapid.MapOfN(paths, contents, 0, 4).Draw(rt, "writes"), maps.Clone(f.model)
				prefix := prefixes.Draw(rt, "prefix")
				check(rt, f.Update(func(tx *Tx) (Message, error) {
					stage(tx, model, writes)
					return Message{Actor: "a <b>\n", Text: "x\x00"}, errors.Join(sameFiles(tx, model), sameRows(tx, f.model, prefix))
				}))
				f.model = model
			}
			check(rt, errors.Join(sameFiles(f.view(), f.model), sameRows(f.view(), f.model, prefixes.Draw(rt, "prefix"))))
		}
		check(rt, errors.Join(sameFiles(old, oldModel), sameRows(old, oldModel, "")))
	})
	f.t = t
	f.sound(t)
	check(t, f.Pack(t.Context()))
	reboot(t, dir)
	f.open(dir)
	f.sound(t)
	if len(f.warnings) > 0 {
		t.Errorf("warnings with nothing wrong: %q", f.warnings)
	}
}

func many(n int) map[string]string {
	writes := map[string]string{}
	for i := range n {
		writes[fmt.Sprintf("t/%02d/%d", i%37, i)] = fmt.Sprintf("k%05d %s", i*7919%n, strings.Repeat("v", i%300))
	}
	return writes
}

func TestLargeTransactionIsOnePack(t *testing.T) {
	f := create(t, t.TempDir())
	check(t, f.try(many(2000)))
	if loose, _ := filepath.Glob(f.gitPath("objects", "??", "*")); len(loose) > 0 {
		t.Errorf("%d loose objects", len(loose))
	}
	f.put("t/00/0", "k01000 moved")
	f.put("t/01/1", deleted)
	for _, prefix := range []string{"a", "k", "k00000", "k010", "k01999", "k02", "z"} {
		check(t, sameRows(f.view(), f.model, prefix))
	}
	f.sound(t)
}
