package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/kballard/go-shellquote"

	"gitrig/pkg/cluster"
	"gitrig/pkg/confine"
	"gitrig/pkg/door"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/install"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/store"
)

// UploadCommand is the verb of `gitrig node` that git runs in place of upload-pack.
const UploadCommand = "upload-pack"

// Upload joins git's streams to the rig's upload-pack for a source.
func (n *Node) Upload(ctx context.Context, source string, in io.Reader, out io.Writer) error {
	conn, err := n.open(ctx, cluster.FetchVerb, filepath.Base(source), nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Pipe(in, out)
}

func (n *Node) fetch(ctx context.Context, into git.Repo, source cluster.Source, refspecs ...string) error {
	// Clones borrow a mirror's objects, so git must never tidy one by itself.
	return into.Do(ctx, append([]string{
		"-c", "protocol.version=2", "-c", "protocol.file.allow=always", "-c", "pack.indexVersion=2",
		"-c", "core.fsync=objects,reference", "-c", "core.fsyncMethod=batch",
		"fetch", "--quiet", "--force", "--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--update-shallow", "--update-head-ok",
		"--no-recurse-submodules", "--upload-pack=" + shellquote.Join(n.home.Binary(), nomad.NodeCommand, UploadCommand), "--", "/dev/null/" + string(source),
	}, refspecs...)...)
}

// refresh brings every copy up to what the rig had when it was called.
func (n *Node) refresh(ctx context.Context) (news cluster.News, err error) {
	unlock, err := files.Lock(ctx, n.home.Private("locks", "copies"))
	if err != nil {
		return news, err
	}
	defer unlock()
	if err := n.call(ctx, cluster.NewsVerb, nil, &news); err != nil {
		return news, err
	}
	for source, version := range news.Versions {
		mark := n.home.Private("copied", string(source))
		had, _ := os.ReadFile(mark)
		if source == cluster.State && n.passOnBlocked(ctx, string(had)) {
			had = nil
		}
		if string(had) == version {
			continue
		}
		switch source {
		case cluster.Live:
			err = install.CopyLive(ctx, n.home, func(into git.Repo, refspec string) error { return n.fetch(ctx, into, source, refspec) })
		case cluster.State:
			err = n.copyState(ctx, version)
		default:
			err = n.copyMirror(ctx, string(source), news.Targets[string(source)])
		}
		if err == nil {
			err = files.Write(mark, []byte(version), 0o600)
		}
		if err != nil {
			return news, fmt.Errorf("copying %s to the node: %w", strings.TrimPrefix(string(source), "+"), err)
		}
	}
	return news, n.copyFacts(news.Facts)
}

// bare makes a repository aside and moves it into place, unless it is there.
func (n *Node) bare(ctx context.Context, dir, commit string) error {
	if files.Exists(dir) {
		return nil
	}
	draft, format := n.home.Work("new.git"), "sha1"
	if len(commit) > 40 {
		format = "sha256"
	}
	err := errors.Join(os.RemoveAll(draft), os.MkdirAll(filepath.Dir(dir), 0o700))
	if err == nil {
		err = git.At(n.home.Dir).Do(ctx, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", "--object-format="+format, draft)
	}
	if err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

func (n *Node) copyMirror(ctx context.Context, project string, target mirror.Target) error {
	repo, refspecs := git.At(n.home.Mirror(project)), []string{"refs/heads/*:refs/heads/*"}
	if n.Seat != "" {
		refspecs = append(refspecs, "refs/gitrig/*:refs/gitrig/*")
	}
	if err := n.bare(ctx, repo.Dir, target.Tip); err != nil {
		return err
	}
	if err := n.fetch(ctx, repo, cluster.Source(project), refspecs...); err != nil {
		return err
	}
	return errors.Join(repo.Do(ctx, "symbolic-ref", "HEAD", "refs/heads/"+target.Branch), mirror.Mirror{Repo: repo}.Pack(ctx))
}

// unlockCopies removes the locks of a git that was killed in one of the copies. Only the holder of the home runs git there.
func (n *Node) unlockCopies() error {
	unlock, err := files.Lock(context.Background(), n.home.Private("locks", "copies"))
	if err != nil {
		return err
	}
	defer unlock()
	for _, pattern := range []string{"{mirrors/*,state/.git}/*.lock", "{mirrors/*,state/.git}/refs/**/*.lock"} {
		stale, _ := doublestar.Glob(os.DirFS(n.home.Dir), pattern)
		for _, name := range stale {
			err = errors.Join(err, os.Remove(filepath.Join(n.home.Dir, name)))
		}
	}
	return err
}

func (n *Node) copyState(ctx context.Context, commit string) error {
	repo := git.At(filepath.Join(n.home.State(), ".git"))
	if err := errors.Join(n.bare(ctx, repo.Dir, commit), os.MkdirAll(filepath.Join(repo.Dir, "gitrig"), 0o700)); err != nil {
		return err
	}
	if err := n.fetch(ctx, repo, cluster.State, commit+":"+store.Branch); err != nil {
		return err
	}
	l, err := ledger.Open(n.home, nil)
	if err != nil {
		return err
	}
	// A writer first brings the readable files up to a branch that git has moved.
	return errors.Join(l.Update(ledger.System, func(*ledger.Change) error { return nil }), l.Store.Upkeep(ctx))
}

// passOnBlocked sends the rig the notices that the seat's sandbox has raised in the copy of STATE, its only writer
// here. It reports whether there has been such a write.
func (n *Node) passOnBlocked(ctx context.Context, copied string) bool {
	l, err := ledger.Open(n.home, nil)
	if err != nil {
		return true
	}
	tip, err := l.Store.View()
	if err != nil || tip.Commit() == copied {
		return err != nil
	}
	standing, _ := ledger.View{Reader: tip}.Notices()
	for _, raised := range standing {
		if raised.Kind == confine.BlockedHost && raised.Seat == n.Seat {
			_ = n.call(ctx, cluster.BlockedVerb, raised, nil) // the node's blocked.log has it in any case
		}
	}
	return true
}

func (n *Node) copyFacts(facts map[string][]byte) (err error) {
	for _, pattern := range cluster.FactPatterns() {
		names, _ := fs.Glob(os.DirFS(n.home.Facts()), pattern)
		for _, name := range names {
			if _, kept := facts[name]; !kept {
				err = errors.Join(err, os.Remove(n.home.Facts(name)))
			}
		}
	}
	for name, data := range facts {
		if had, _ := os.ReadFile(n.home.Facts(name)); string(had) != string(data) {
			err = errors.Join(err, files.Write(n.home.Facts(name), data, 0o600))
		}
	}
	return err
}

// deposit is the seat.Deposit of a node. Its own mirror gets work only from the rig's, so what it has is safe.
func (n *Node) deposit(ctx context.Context, m mirror.Mirror, pack io.Reader, refs map[string]string) error {
	conn, err := n.open(ctx, cluster.KeepVerb, cluster.Keep{Project: m.Name, Refs: refs}, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := send(conn, pack); err != nil {
		return err
	}
	_, _ = n.refresh(ctx) // without it, the same work is only sent again
	return nil
}

func send(conn *door.Conn, pack io.Reader) error {
	if _, err := io.Copy(conn.Conn, pack); err != nil {
		return err
	}
	return errors.Join(conn.CloseWrite(), conn.Result(nil))
}
