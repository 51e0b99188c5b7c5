package inbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"

	"github.com/rogpeppe/go-internal/testscript"
)

// serve NAME starts a forge on loopback at $NAME that lists its requests in NAME.log. It never answers for
// issue 2, sends a request for issue 3 on to $ELSEWHERE, and is over its rate limit for issue 4. A real Gitea does none of this.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	log, err := os.Create(ts.MkAbs(args[0] + ".log"))
	ts.Check(err)
	elsewhere := ts.Getenv("ELSEWHERE")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(log, r.URL.Path, r.Header.Get("Authorization"))
		switch path.Base(r.URL.Path) {
		case "2":
			<-r.Context().Done()
		case "3":
			http.Redirect(w, r, elsewhere+"/issues/1", http.StatusFound)
		case "4":
			w.Header().Set("Retry-After", "1800")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			_, _ = fmt.Fprint(w, `{"number": 1, "title": "The first issue", "state": "open", "user": {"login": "op"}, "body": "Its description"}`)
		}
	}))
	ts.Defer(func() {
		server.CloseClientConnections()
		server.Close()
		_ = log.Close()
	})
	ts.Setenv(args[0], server.URL)
}
