package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gitrig/pkg/fault"
)

func (f *fixture) warnedOf(words ...string) {
	f.t.Helper()
	for _, word := range words {
		if !slices.ContainsFunc(f.warnings, func(warning string) bool { return strings.Contains(warning, word) }) {
			f.t.Fatalf("no warning of %q in %q", word, f.warnings)
		}
	}
	f.warnings = nil
}

func (f *fixture) keeps(name, content string) {
	f.t.Helper()
	kept, _ := filepath.Glob(filepath.Join(f.dir, asideDir, "*", name))
	for _, path := range kept {
		if data, _ := os.ReadFile(path); string(data) == content {
			return
		}
	}
	f.t.Fatalf("%q is not among %q", content, kept)
}

func (f *fixture) edit(name, content string) {
	f.t.Helper()
	check(f.t, os.MkdirAll(filepath.Dir(f.copyPath(name)), 0o700))
	check(f.t, os.WriteFile(f.copyPath(name), []byte(content), 0o600))
}

func TestHandEditsAreNamedAndKept(t *testing.T) {
	f := create(t, t.TempDir())
	check(t, f.try(map[string]string{"t/a": "a 1", "t/b": "b 1", "t/c": "c 1", "t/d": "d 1", "t/e": "e 1"}))
	f.edit("t/a", "mine a")
	f.edit("t/b", "mine b")
	check(t, sameFiles(f.view(), f.model))
	f.warnedOf("t/a was edited", "t/b was edited")

	check(t, os.Remove(f.copyPath("t/c")))
	f.edit("t/c/inside", "mine c")
	f.edit("t/new", "mine new")
	check(t, f.try(map[string]string{"t/a": "a 2", "t/b": deleted, "t/c": "c 2", "t/new/below": "n 1"}))
	f.warnedOf("t/a was edited", "kept as")
	f.keeps("t/a", "mine a")
	f.keeps("t/b", "mine b")
	f.keeps("t/c/inside", "mine c")
	f.keeps("t/new", "mine new")
	f.sound(t)

	f.edit("t/d", "mine d")
	f.edit("t/stray", "mine stray")
	f.edit("facts/busy", "not the store's")
	check(t, os.Remove(f.copyPath("t/e")))
	found, err := f.Verify(t.Context())
	check(t, err)
	mended, err := f.Repair(t.Context())
	check(t, err)
	if len(found) != 3 || len(mended) != 3 {
		t.Fatalf("found %v and mended %v, want three", found, mended)
	}
	f.keeps("t/d", "mine d")
	f.keeps("t/stray", "mine stray")
	f.sound(t)
	_, err = os.Stat(f.copyPath("facts/busy"))
	check(t, err)
}

func TestUnreadableFileIsRefusedOrNamed(t *testing.T) {
	f := create(t, t.TempDir())
	if err := f.try(map[string]string{"t/a": "bad 1"}); !fault.Is(err, fault.Invalid) {
		t.Fatalf("writing what the index cannot read: %v", err)
	}
	plain, err := Open(f.dir, Options{})
	check(t, err)
	check(t, plain.Update(func(tx *Tx) (Message, error) { tx.Write("t/a", []byte("bad 1")); return Message{}, nil }))
	for range 2 { // from git, then from the cache
		f.open(f.dir)
		check(t, sameRows(f.view(), f.model, "x"))
		f.warnedOf("t/a is committed but cannot be read", "a bad word")
	}
	if problems, _ := f.Repair(t.Context()); len(problems) != 1 || !problems[0].Lasting {
		t.Errorf("Repair: %v", problems)
	}
}

func TestBadWritesChangeNothing(t *testing.T) {
	f := create(t, t.TempDir())
	f.put("dir/file", "x")
	for _, path := range []string{"", ".", "/a", "a/", "a//b", "../a", ".git/config", "a/.GIT/b", "facts/a", "Set-Aside/a", "a\nb", "\xff", strings.Repeat("n", 256), "dir", "dir/file/below"} {
		if err := f.try(map[string]string{"fine": "x", path: "x"}); !fault.Is(err, fault.Invalid) {
			t.Errorf("writing %q: %v", path, err)
		}
	}
	if err := f.try(map[string]string{"large": strings.Repeat("x", MaxFileSize+1)}); !fault.Is(err, fault.Invalid) {
		t.Errorf("writing too much: %v", err)
	}
	before := f.view().Commit()
	f.put("dir/file", "x")
	f.put("absent/file", deleted)
	if f.view().Commit() != before {
		t.Error("a commit with no change")
	}
	check(t, f.try(map[string]string{"dir/file": deleted, "dir": "now a file"}))
	check(t, f.try(map[string]string{"dir": deleted, "dir/file": "a directory again"}))
	f.sound(t)
}

// A directory in the place of a temporary file fails that step as a full disk would.
func TestAFailedStepChangesNothingOrEverything(t *testing.T) {
	for temp, commits := range map[string]bool{".git/gitrig/object.tmp": false, ".git/gitrig/ref.tmp": false, copyTemp: true} {
		t.Run(temp, func(t *testing.T) {
			f := create(t, t.TempDir())
			f.put("t/a", "a 1")
			check(t, os.RemoveAll(f.copyPath(temp)))
			check(t, os.MkdirAll(filepath.Join(f.copyPath(temp), "full"), 0o700))
			if err := f.try(map[string]string{"t/a": "a 2", "t/b": "b 1"}); (err == nil) != commits {
				t.Fatalf("Update: %v", err)
			}
			check(t, errors.Join(sameFiles(f.view(), f.model), sameRows(f.view(), f.model, "")))
			check(t, os.RemoveAll(f.copyPath(temp)))
			if !commits {
				reboot(t, f.dir)
			}
			f.sound(t)
			f.put("t/c", "c 1")
			f.sound(t)
		})
	}
}

func TestDamageThatLosesNothing(t *testing.T) {
	overwrite := func(f *fixture, path string, at int64) error {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		check(f.t, err)
		_, err = file.WriteAt([]byte("damage"), at)
		return errors.Join(err, file.Close())
	}
	for name, damage := range map[string]func(*fixture) error{
		"empty branch":     func(f *fixture) error { return os.Truncate(f.gitPath(Branch), 0) },
		"no branch":        func(f *fixture) error { return os.RemoveAll(f.gitPath("refs")) },
		"empty tip":        func(f *fixture) error { return os.Truncate(f.objects.loosePath(f.view().commit), 0) },
		"none of our own":  func(f *fixture) error { return os.RemoveAll(f.ownPath("")) },
		"empty log":        func(f *fixture) error { return os.Truncate(f.ownPath(redoName), 0) },
		"mark":             func(f *fixture) error { return overwrite(f, f.ownPath(redoName), 20) },
		"first record":     func(f *fixture) error { reboot(f.t, f.dir); return overwrite(f, f.ownPath(redoName), recordsAt+20) },
		"a middle record":  func(f *fixture) error { reboot(f.t, f.dir); return overwrite(f, f.ownPath(redoName), recordsAt+200) },
		"packed refs":      func(f *fixture) error { return f.git().Do(t.Context(), "pack-refs", "--all") },
		"an outside gc":    func(f *fixture) error { return f.git().Do(t.Context(), "gc", "--quiet", "--prune=now") },
		"our own ref lock": func(f *fixture) error { return os.Link(f.ownPath("ref.tmp"), f.gitPath(Branch+".lock")) },
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, t.TempDir())
			for i := range 3 {
				f.put(fmt.Sprint("t/", i), "k v")
			}
			check(t, damage(f))
			f.open(f.dir)
			f.sound(t)
			f.put("t/later", "k v")
			check(t, f.Pack(t.Context()))
			f.sound(t)
		})
	}
}

func TestBranchMovedOrLockedByGit(t *testing.T) {
	f := create(t, t.TempDir())
	f.put("t/a", "a 1")
	model := f.model
	f.put("t/b", "b 1")
	lost := f.view().Commit()
	check(t, f.git().Do(t.Context(), "update-ref", Branch, "HEAD^"))
	f.model = model
	f.put("t/c", "c 1")
	f.warnedOf("from " + lost)
	reboot(t, f.dir)
	f.sound(t)

	f.edit(".git/"+Branch+".lock", "")
	if err := f.try(map[string]string{"t/d": "d 1"}); !fault.Is(err, fault.NotYet) {
		t.Errorf("writing while git holds the branch: %v", err)
	}
	f.sound(t)
}

func TestNewerFormatIsRefused(t *testing.T) {
	f := create(t, t.TempDir())
	f.put(formatFile, `{"format": 2}`)
	_, viewErr := f.View()
	reboot(t, f.dir)
	_, openErr := Open(f.dir, Options{})
	for _, err := range []error{viewErr, openErr, f.try(map[string]string{"a": "b"})} {
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), "newer gitrig") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAtAndWatch(t *testing.T) {
	f := create(t, t.TempDir())
	hints, err := f.Watch(t.Context())
	check(t, err)
	start := time.Now().Add(time.Hour)
	for i := range 3 {
		check(t, f.Update(func(tx *Tx) (Message, error) {
			tx.Write("t/a", fmt.Appendf(nil, "k%d v", i))
			return Message{Time: start.Add(time.Duration(i) * time.Hour)}, nil
		}))
		<-hints
	}
	for i := range 3 {
		past, err := f.At(start.Add(time.Duration(i) * time.Hour))
		check(t, err)
		check(t, sameRows(past, map[string]string{"t/a": fmt.Sprintf("k%d v", i)}, ""))
	}
	if _, err := f.At(start.Add(-2 * time.Hour)); !fault.Is(err, fault.NotFound) {
		t.Errorf("before the first commit: %v", err)
	}
}

func TestWritersReadersAndRepacksTogether(t *testing.T) {
	const writers, each = 4, 30
	f := create(t, t.TempDir())
	f.put("t/n", "0")
	first, firstModel := f.view(), f.model
	var writing, others errgroup.Group
	for range writers {
		s, err := Open(f.dir, f.opts)
		check(t, err)
		writing.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				err = s.Update(func(tx *Tx) (Message, error) {
					data, err := tx.Read("t/n")
					n, _ := strconv.Atoi(string(data))
					tx.Write("t/n", []byte(strconv.Itoa(n+1)))
					return Message{}, err
				})
			}
			return err
		})
	}
	done := make(chan struct{})
	repeat := func(fn func() error) {
		others.Go(func() error {
			for {
				select {
				case <-done:
					return fn()
				case <-time.After(time.Millisecond):
					if err := fn(); err != nil {
						return err
					}
				}
			}
		})
	}
	repeat(func() error { return f.Pack(t.Context()) })
	repeat(func() error {
		v, err := f.View()
		if err != nil {
			return err
		}
		data, err := v.Read("t/n")
		return errors.Join(err, sameRows(v, map[string]string{"t/n": string(data)}, ""), sameFiles(first, firstModel))
	})
	err := writing.Wait()
	close(done)
	check(t, errors.Join(err, others.Wait()))
	f.model["t/n"] = strconv.Itoa(writers * each)
	reboot(t, f.dir)
	f.sound(t)
	if len(f.warnings) > 0 {
		t.Errorf("warnings with nothing wrong: %q", f.warnings)
	}
}

func TestUpkeepPacksOnlyWhenDue(t *testing.T) {
	f := create(t, t.TempDir())
	loose := func() bool {
		check(t, f.Upkeep(t.Context()))
		found, _ := filepath.Glob(f.gitPath("objects", "??", "*"))
		return len(found) > 0
	}
	f.put("t/small", "k v")
	if !loose() {
		t.Error("one small commit was packed")
	}
	f.put("t/wide", "k "+strings.Repeat("v", maxTail/2))
	if before := tailSize(f.tablePath(byWord)); !loose() || before == 0 || tailSize(f.tablePath(byWord)) != 0 {
		t.Error("the index's tail was not compacted")
	}
	noise := make([]byte, dueLogBytes)
	_, _ = rand.Read(noise)
	f.put("large", string(noise))
	if loose() {
		t.Error("a full log was not packed")
	}
	if m, err := f.readMark(); err != nil || m.Commits != 0 || m.End > 2*recordsAt {
		t.Errorf("the log was not trimmed: %+v, %v", m, err)
	}
	f.sound(t)
}
