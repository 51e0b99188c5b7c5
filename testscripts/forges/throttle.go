package forges

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
)

// Throttle is the verb `throttle VARIABLE`. The variable gets a second address for the script's repository, whose
// requests are listed in $WORK/asked. While $WORK/limit exists, they are told to come back in half an hour.
func (s Server) Throttle(ts *testscript.TestScript, _ bool, args []string) {
	target, err := url.Parse(s.URL)
	ts.Check(err)
	asked, err := os.Create(ts.MkAbs("asked"))
	ts.Check(err)
	forward, limit := httputil.NewSingleHostReverseProxy(target), ts.MkAbs("limit")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(asked, r.Method, r.URL.Path)
		if !files.Exists(limit) {
			forward.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1800")
		http.Error(w, `{"message": "You have exceeded a secondary rate limit"}`, http.StatusForbidden)
	}))
	ts.Defer(func() {
		proxy.Close()
		_ = asked.Close()
	})
	ts.Setenv(args[0], strings.Replace(ts.Getenv("FORGE_REPO"), s.URL, proxy.URL, 1))
}
