package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/text"
)

// Client calls the API of one repository. Its token goes to that API's origin and nowhere else.
//
// An error is of kind NotFound for what is missing or hidden, NotYet for a rate limit, and Refused for a
// request that the forge will not take as it is. All text in what it returns is a stranger's.
type Client struct {
	Repo
	// Token may be empty, for reading what is public. With a User, it is that user's password or token.
	User, Token string
	// Limits is shared by the clients of a process that goes on asking.
	Limits *Limits
}

// The limits of one call, and of one listing.
const (
	timeout   = 30 * time.Second
	maxAnswer = 32 << 20
	maxPages  = 1000
)

// followWithin lets a read follow a renamed repository. Go would repeat a redirected write as a read, and so hide its failure.
func followWithin(next *http.Request, via []*http.Request) error {
	if via[0].Method != http.MethodGet || Origin(next.URL) != Origin(via[0].URL) || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

// call sends body, if there is one, reads the answer into result, if there is one, and reports whether a page follows.
func (c Client) call(ctx context.Context, method, path string, body, result any) (more bool, err error) {
	if err := c.Limits.check(account{c.Site, c.Token}); err != nil {
		return false, err
	}
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return false, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.api()+path, &sent)
	if err != nil {
		return false, err
	}
	request.Header.Set("User-Agent", "gitrig")
	request.Header.Set("Content-Type", "application/json")
	if c.Kind == GitHub {
		request.Header.Set("Accept", "application/vnd.github+json")
		request.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	}
	if c.User != "" {
		request.SetBasicAuth(c.User, c.Token)
	} else if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := (&http.Client{Timeout: timeout, CheckRedirect: followWithin}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return false, fmt.Errorf("cannot reach %s: %w", c.Site, failure.Err)
	} else if err != nil {
		return false, err
	}
	defer response.Body.Close()
	answer := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode >= http.StatusMultipleChoices {
		return false, c.refusal(response, answer)
	}
	if result != nil {
		if err := answer.Decode(result); err != nil {
			return false, fmt.Errorf("%s did not answer as %s does (%w): check the forge's address and kind", c.Site, c.Kind, err)
		}
	}
	return strings.Contains(strings.Join(response.Header.Values("Link"), ","), `rel="next"`), nil
}

func (c Client) refusal(response *http.Response, answer *json.Decoder) error {
	var said struct {
		Message string
		Errors  json.RawMessage
		Manual  string `json:"documentation_url"`
	}
	_ = answer.Decode(&said)
	if len(said.Errors) > len("null") {
		said.Message += " " + string(said.Errors)
	}
	if c.Token != "" {
		said.Message = strings.ReplaceAll(said.Message, c.Token, "TOKEN")
	}
	what := fmt.Sprintf("%s answered %d (%s)", c.Page(), response.StatusCode, text.Clip(text.Line(cmp.Or(said.Message, http.StatusText(response.StatusCode))), 300))
	switch code := response.StatusCode; {
	case isRateLimit(response, said.Manual):
		return c.Limits.reach(account{c.Site, c.Token}, response.Header, what)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fault.Refused.Errorf("%s: put a token that may do this in %s", what, c.TokenVariables()[0])
	case code == http.StatusNotFound, code == http.StatusGone:
		return fault.NotFound.Errorf("%s: check the address and the number; a private repository needs a token in %s", what, c.TokenVariables()[0])
	case code < http.StatusBadRequest:
		return fault.Refused.Errorf("%s: the repository has moved, so give its new address", what)
	case code < http.StatusInternalServerError:
		return fault.Refused.Errorf("%s", what)
	}
	return errors.New(what)
}

// list reads every page. It counts the pages itself, as the address in a Link header may be another origin's.
func list[T any](ctx context.Context, c Client, path string, query url.Values) ([]T, error) {
	query.Set("per_page", "100") // GitHub
	query.Set("limit", "50")     // Gitea and Forgejo
	var all []T
	for page := 1; page <= maxPages; page++ {
		query.Set("page", strconv.Itoa(page))
		var items []T
		more, err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &items)
		if all = append(all, items...); !more || len(items) == 0 {
			return all, err
		}
	}
	return nil, fault.Refused.Errorf("%s lists more than %d pages, which is the limit: ask for less", c.Page(), maxPages)
}
