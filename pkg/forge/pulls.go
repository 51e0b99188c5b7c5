package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// Pull is a pull request.
type Pull struct {
	Number int
	URL    string
	State  State
	// Head is the last commit of its branch.
	Head string
	// MergeCommit is where the merge left the base branch, however it was made. It is set once the state is Merged.
	MergeCommit string
}

type wirePull struct {
	Number      int
	State       State
	Merged      bool
	MergeCommit string `json:"merge_commit_sha"`
	Head, Base  struct {
		Ref, Sha string
		Repo     struct{ ID int64 }
	}
}

func (c Client) pullPage(number int) string {
	if c.Kind == GitHub {
		return fmt.Sprintf("%s/pull/%d", c.Page(), number)
	}
	return fmt.Sprintf("%s/pulls/%d", c.Page(), number)
}

func (c Client) pull(w wirePull) Pull {
	p := Pull{Number: w.Number, URL: c.pullPage(w.Number), State: w.State, Head: w.Head.Sha}
	// Before the merge, GitHub gives the id of a trial merge here.
	if w.Merged {
		p.State, p.MergeCommit = Merged, w.MergeCommit
	}
	return p
}

// Pull returns the pull request with this number.
func (c Client) Pull(ctx context.Context, number int) (Pull, error) {
	var w wirePull
	_, err := c.call(ctx, http.MethodGet, fmt.Sprintf("/pulls/%d", number), nil, &w)
	return c.pull(w), err
}

// Proposal asks that one branch of the repository be merged into another.
type Proposal struct {
	Head  string `json:"head,omitempty"`
	Base  string `json:"base"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

// Propose opens a pull request, or updates the open one for the same head. A fork's branch of that name does not count.
func (c Client) Propose(ctx context.Context, p Proposal) (Pull, error) {
	open, err := list[wirePull](ctx, c, "/pulls", url.Values{"state": {"open"}, "head": {c.Owner + ":" + p.Head}})
	if err != nil {
		return Pull{}, err
	}
	method, path := http.MethodPost, "/pulls"
	for _, w := range open {
		if w.Head.Ref == p.Head && w.Head.Repo.ID == w.Base.Repo.ID {
			method, path, p.Head = http.MethodPatch, fmt.Sprintf("/pulls/%d", w.Number), ""
			break
		}
	}
	var w wirePull
	_, err = c.call(ctx, method, path, p, &w)
	return c.pull(w), err
}

// Check is how a check stands on a commit.
type Check string

// The states of a check.
const (
	Passed  Check = "success"
	Pending Check = "pending"
	Failed  Check = "failure"
)

// Mark gives a commit the status of a named check, which a protected branch can require.
func (c Client) Mark(ctx context.Context, commit, name string, state Check, description string) error {
	_, err := c.call(ctx, http.MethodPost, "/statuses/"+url.PathEscape(commit), map[string]string{"state": string(state), "context": name, "description": description}, nil)
	return err
}
