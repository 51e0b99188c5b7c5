package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// get prints the status and body of a path of the page, given what `up` or `web` printed. With ! the page must be gone.
func get(ts *testscript.TestScript, negated bool, args []string) {
	_, link, _ := strings.Cut(args[0], "Sign in: ")
	page, err := url.Parse(link)
	ts.Check(err)
	got, err := send(http.MethodGet, "http://"+page.Host+args[1], "", "Authorization", "Bearer "+page.Query().Get("token"))
	// Another test's page may have taken the port since.
	if gone := err != nil || got.status == http.StatusUnauthorized; gone != negated {
		ts.Fatalf("status %d, error %v", got.status, err)
	}
	_, _ = fmt.Fprintf(ts.Stdout(), "%d\n%s", got.status, got.body)
}
