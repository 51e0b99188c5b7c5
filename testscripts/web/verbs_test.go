package web

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// linkIn returns the sign-in link in what `up` or `web` printed.
func linkIn(ts *testscript.TestScript, printed string) *url.URL {
	_, link, _ := strings.Cut(printed, "Sign in: ")
	page, err := url.Parse(link)
	ts.Check(err)
	return page
}

// get PRINTED PATH [HEADER VALUE]... prints the status and body of a path of the page.
func get(ts *testscript.TestScript, _ bool, args []string) {
	page := linkIn(ts, args[0])
	got, err := send(http.MethodGet, "http://"+page.Host+args[1], "", append([]string{"Authorization", "Bearer " + page.Query().Get("token")}, args[2:]...)...)
	ts.Check(err)
	_, _ = fmt.Fprintf(ts.Stdout(), "%d\n%s", got.status, got.body)
}

// [!] answers PRINTED IP requires that the page's port is open at a loopback address.
func answers(ts *testscript.TestScript, negated bool, args []string) {
	// Where only 127.0.0.1 is loopback, the others neither answer nor refuse.
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(args[1], linkIn(ts, args[0]).Port()), 10*time.Second)
	if err == nil {
		ts.Check(conn.Close())
	}
	if negated == (err == nil) {
		ts.Fatalf("dialling %s gave %v", args[1], err)
	}
}
