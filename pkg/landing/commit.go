package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/git"
	"gitrig/pkg/mirror"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// The trailers of each landed commit.
const (
	TicketTrailer   = "Gitrig-Ticket"
	ReviewerTrailer = "Reviewed-by"
)

// scissors marks the line below which git reads no trailer.
const scissors = "------------------------ >8 ------------------------"

// withTrailers ends a message with the ticket and its reviewer, in place of any such claim of the builder's own.
func withTrailers(message string, t *ticket.Ticket) string {
	lines := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool {
		key, _, found := strings.Cut(line, ":")
		key = strings.TrimSpace(key)
		return strings.Contains(line, scissors) || found && (strings.EqualFold(key, TicketTrailer) || strings.EqualFold(key, ReviewerTrailer))
	})
	message = cmp.Or(strings.TrimSpace(strings.Join(lines, "\n")), text.Line(t.Title))
	// Git reads trailers from the last paragraph only, so ours join those that are there.
	gap := "\n\n"
	if i := strings.LastIndex(message, gap); i >= 0 && !slices.ContainsFunc(strings.Split(message[i+len(gap):], "\n"), isProse) {
		gap = "\n"
	}
	return fmt.Sprintf("%s%s%s: %s\n%s: %s\n", message, gap, TicketTrailer, t.ID, ReviewerTrailer, t.Approval.By)
}

func isProse(line string) bool {
	key, _, found := strings.Cut(line, ": ")
	return !found || key == "" || strings.ContainsFunc(key, func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

// committer is who makes the landed commits.
type committer struct {
	name, email string
	signs       bool
	config      []string // the settings of signing, as arguments to git
}

var rigAsCommitter = committer{name: "gitrig", email: "gitrig@gitrig.invalid"}

// errSigning marks a failure that every ticket would meet.
var errSigning = errors.New("commit.gpgsign is on, but signing failed: unlock your key")

// operatorAsCommitter reads the identity and signing that the operator would commit with: in their own checkout if
// that is the project's repository, and else in a clone of it. Without an identity, gitrig commits as itself.
func operatorAsCommitter(ctx context.Context, m mirror.Mirror) (committer, error) {
	who := rigAsCommitter
	repo, asClone := m.Repo, []string{"-c", "remote.origin.url=" + m.Project.Repo}
	if dir, ok := m.LocalDir(); ok {
		repo, asClone = git.At(dir), nil
	}
	ident, err := repo.Run(ctx, append(asClone, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")...)
	if err == nil {
		var rest string
		who.name, rest, _ = strings.Cut(ident, " <")
		who.email, _, _ = strings.Cut(rest, ">")
	} else if git.ExitCode(err) < 0 {
		return who, err
	}
	signs, err := repo.Run(ctx, append(asClone, "config", "--type=bool", "--default=false", "commit.gpgsign")...)
	if who.signs = signs == "true"; !who.signs {
		return who, err
	}
	settings, err := repo.Output(ctx, nil, append(asClone, "config", "-z", "--get-regexp", `^(user\.signingkey|gpg\..*|commit\.gpgsign)$`)...)
	for _, setting := range git.Fields(settings) {
		who.config = append(who.config, "-c", strings.Replace(setting, "\n", "=", 1))
	}
	return who, err
}

// signingLimit ends a signer that waits for a passphrase with no one there.
const signingLimit = 2 * time.Minute

func (who committer) commit(ctx context.Context, repo git.Repo, author original, tree, message string, parents ...string) (string, error) {
	repo.Env = []string{
		"GIT_COMMITTER_NAME=" + who.name, "GIT_COMMITTER_EMAIL=" + who.email,
		"GIT_AUTHOR_NAME=" + cmp.Or(author.name, who.name), "GIT_AUTHOR_EMAIL=" + cmp.Or(author.email, who.email),
		"GIT_AUTHOR_DATE=@" + cmp.Or(author.date, strconv.FormatInt(time.Now().Unix(), 10)+" +0000"),
	}
	args := slices.Concat(who.config, []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree})
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if who.signs {
		args = append(args, "-S")
	}
	ctx, cancel := context.WithTimeout(ctx, signingLimit)
	defer cancel()
	id, err := repo.Output(ctx, strings.NewReader(message), args...)
	if err != nil && who.signs {
		err = fmt.Errorf("%w: %w", errSigning, err)
	}
	return strings.TrimSpace(id), err
}
