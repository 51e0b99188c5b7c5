package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// get prints the status and body of a path of the page, given what `up` or `web` printed.
func get(ts *testscript.TestScript, _ bool, args []string) {
	_, link, _ := strings.Cut(args[0], "Sign in: ")
	page, err := url.Parse(link)
	ts.Check(err)
	got, err := send(http.MethodGet, "http://"+page.Host+args[1], "", "Authorization", "Bearer "+page.Query().Get("token"))
	ts.Check(err)
	_, _ = fmt.Fprintf(ts.Stdout(), "%d\n%s", got.status, got.body)
}
