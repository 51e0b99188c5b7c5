package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// State is how an issue or a pull request stands.
type State string

// The states. Only a pull request is ever Merged.
const (
	Open   State = "open"
	Closed State = "closed"
	Merged State = "merged"
)

// Issue is an issue, or the part of a pull request that is like one.
type Issue struct {
	Number      int      `json:"number"`
	Title       string   `json:"title"`
	Body        string   `json:"body"`
	State       State    `json:"state"`
	Author      string   `json:"author"`
	Labels      []string `json:"labels"`
	URL         string   `json:"url"`
	PullRequest bool     `json:"pull_request"`
}

type wireIssue struct {
	Number      int
	Title, Body string
	State       State
	User        struct{ Login string }
	Labels      []struct{ Name string }
	PullRequest *struct {
		MergedAt *time.Time `json:"merged_at"`
	} `json:"pull_request"`
}

// issue makes its own address, so that a link never leads away from the forge that was asked.
func (c Client) issue(w wireIssue) Issue {
	issue := Issue{Number: w.Number, Title: w.Title, Body: w.Body, State: w.State, Author: w.User.Login, URL: fmt.Sprintf("%s/issues/%d", c.Page(), w.Number)}
	for _, label := range w.Labels {
		issue.Labels = append(issue.Labels, label.Name)
	}
	if w.PullRequest != nil {
		if issue.PullRequest, issue.URL = true, c.pullPage(w.Number); w.PullRequest.MergedAt != nil {
			issue.State = Merged
		}
	}
	return issue
}

// Issue returns the issue or pull request with this number.
func (c Client) Issue(ctx context.Context, number int) (Issue, error) {
	var w wireIssue
	_, err := c.call(ctx, http.MethodGet, fmt.Sprintf("/issues/%d", number), nil, &w)
	return c.issue(w), err
}

// Issues returns the open issues that have all the labels, oldest first, and no pull request.
func (c Client) Issues(ctx context.Context, labels []string) ([]Issue, error) {
	query := url.Values{"state": {"open"}}
	if c.Kind != GitHub { // where "type" means something else
		query.Set("type", "issues")
	}
	if len(labels) > 0 && !strings.Contains(strings.Join(labels, ""), ",") {
		query.Set("labels", strings.Join(labels, ","))
	}
	all, err := list[wireIssue](ctx, c, "/issues", query)
	var issues []Issue
	for _, w := range all {
		// Gitea passes over a label that does not exist, and so would list every issue for a misspelt one.
		issue := c.issue(w)
		lacks := func(label string) bool {
			return !slices.ContainsFunc(issue.Labels, func(has string) bool { return strings.EqualFold(has, label) })
		}
		if !issue.PullRequest && !slices.ContainsFunc(labels, lacks) {
			issues = append(issues, issue)
		}
	}
	slices.SortFunc(issues, func(a, b Issue) int { return a.Number - b.Number })
	return slices.CompactFunc(issues, func(a, b Issue) bool { return a.Number == b.Number }), err
}

// Close closes an issue or a pull request with a comment. Repeating it adds no second comment.
func (c Client) Close(ctx context.Context, number int, comment string) error {
	path := fmt.Sprintf("/issues/%d", number)
	type remark struct {
		Body string `json:"body"`
	}
	earlier, err := list[remark](ctx, c, path+"/comments", url.Values{})
	if err == nil && !slices.Contains(earlier, remark{comment}) {
		_, err = c.call(ctx, http.MethodPost, path+"/comments", remark{comment}, nil)
	}
	if err == nil {
		_, err = c.call(ctx, http.MethodPatch, path, map[string]State{"state": Closed}, nil)
	}
	return err
}

// Quote sets text in a Markdown code block, where it mentions no one and links or closes nothing.
func Quote(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}
