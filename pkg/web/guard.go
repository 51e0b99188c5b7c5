package web

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/token"
)

const healthPath = "/healthz"

// maxBody is several times the largest environment or answer that is worth typing.
const maxBody = 256 << 10

// gateStyle is all the style of the page that is shown before signing in, which can load nothing.
const gateStyle = ":root{color-scheme:light dark;font:16px/1.6 system-ui,sans-serif}main{max-width:30rem;margin:22vh auto;padding:0 1.5rem}" +
	"h1{font-size:1.4rem;margin:0}code{background:#8882;border-radius:5px;padding:.15em .4em}"

func contentPolicy() string {
	sum := sha256.Sum256([]byte(gateStyle))
	return "default-src 'none'; script-src 'self'; style-src 'self' 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; " +
		"img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
}

type grantKey struct{}

// guard lets through only the requests of a signed-in user that were meant for this page.
func (s *Server) guard(next *http.ServeMux) http.Handler {
	headers := map[string]string{
		"Content-Security-Policy":      contentPolicy(),
		"X-Content-Type-Options":       "nosniff",
		"Referrer-Policy":              "same-origin",
		"Cross-Origin-Opener-Policy":   "same-origin",
		"Cross-Origin-Resource-Policy": "same-origin",
		"Cache-Control":                "no-store",
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		switch {
		case !s.answersTo(r):
			refuse(w, r, http.StatusForbidden, "This page is not served under that name. Add it to `web: {hosts: [...]}` in gitrig.yaml.")
		case !sameOrigin(r):
			refuse(w, r, http.StatusForbidden, "The request came from another site.")
		case r.URL.Path == healthPath:
			_, _ = io.WriteString(w, "ok\n")
		case r.Method == http.MethodGet && r.URL.Query().Has("token") && !isForPrograms(r):
			s.signIn(w, r)
		default:
			s.admit(w, r, next)
		}
	})
}

// answersTo keeps out a site that has pointed its own name at this machine. Any port will do, as a tunnel changes it.
func (s *Server) answersTo(r *http.Request) bool {
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if ip, err := netip.ParseAddr(name); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		return ip.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == ip.Unmap()
	}
	if name == "localhost" {
		return true
	}
	live, err := s.state.Live()
	return err == nil && slices.Contains(live.Web.Hosts, name)
}

// sameOrigin refuses what another site makes a browser send. Another port of this host is another site.
func sameOrigin(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		parsed, err := url.Parse(origin)
		return err == nil && strings.EqualFold(parsed.Host, r.Host)
	}
	return http.NewCrossOriginProtection().Check(r) == nil
}

// cookieName has the port in it, since browsers share cookies among the ports of a host.
func (s *Server) cookieName() string { return fmt.Sprintf("gitrig-%d", s.bound.Port()) }

func (s *Server) cookie(r *http.Request, value string) *http.Cookie {
	return &http.Cookie{
		Name: s.cookieName(), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	}
}

// signIn moves a link's token into a cookie, and so out of the address bar.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	grant, err := token.Verify(s.home, query.Get("token"))
	if err != nil {
		refuseUnknown(w, r, err)
		return
	}
	cookie := s.cookie(r, query.Get("token"))
	cookie.Expires = grant.Expires
	http.SetCookie(w, cookie)
	query.Del("token")
	http.Redirect(w, r, (&url.URL{Path: path.Join("/", r.URL.Path), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
}

func (s *Server) signOut(r *request) error {
	if _, err := token.Revoke(s.home, r.grant.ID); err != nil {
		return err
	}
	cookie := s.cookie(r.Request, "")
	cookie.MaxAge = -1
	http.SetCookie(r.reply, cookie)
	return r.redirect("/")
}

func (s *Server) authenticate(r *http.Request) (token.Grant, error) {
	if header := r.Header.Get("Authorization"); header != "" {
		scheme, bearer, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return token.Grant{}, errors.New("the Authorization header must be `Bearer TOKEN`")
		}
		return token.Verify(s.home, strings.TrimSpace(bearer))
	}
	cookie, err := r.Cookie(s.cookieName())
	if err != nil {
		return token.Grant{}, errors.New("the request has no token")
	}
	return token.Verify(s.home, cookie.Value)
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request, next *http.ServeMux) {
	grant, err := s.authenticate(r)
	if err != nil {
		refuseUnknown(w, r, err)
		return
	}
	ctx := context.WithValue(r.Context(), grantKey{}, grant)
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		ctx = context.WithoutCancel(ctx) // closing the tab must not leave a change half made
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	}
	r = r.WithContext(ctx)
	if !isForPrograms(r) {
		if err := r.ParseForm(); err != nil {
			s.fail(&request{Request: r, reply: w, grant: grant}, unreadable(err))
			return
		}
	}
	if _, route := next.Handler(r); route == "" {
		s.fail(&request{Request: r, reply: w, grant: grant}, unrouted(w, r, next))
		return
	}
	next.ServeHTTP(w, r)
}

var errWrongMethod = errors.New("this address does not take that method")

// unrouted says why no route takes a request, so that it is answered like any other error.
func unrouted(w http.ResponseWriter, r *http.Request, routes *http.ServeMux) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		if _, route := routes.Handler(&http.Request{Method: method, URL: r.URL}); route != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return fault.NotFound.Errorf("there is nothing at %s", text.Clip(r.URL.EscapedPath(), 200))
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return fmt.Errorf("%w: use %s", errWrongMethod, strings.Join(allowed, " or "))
}

var errNotOperator = errors.New("only the operator may do that: sign in with the link that `gitrig web` prints")

func (r *request) isOperator() bool { return r.grant.User == rig.Operator }

func operatorOnly(serve handler) handler {
	return func(r *request) error {
		if !r.isOperator() {
			return errNotOperator
		}
		return serve(r)
	}
}

func isForPrograms(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics"
}

func refuseUnknown(w http.ResponseWriter, r *http.Request, cause error) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	remedy := "Run `gitrig web` on the rig's machine, and open the sign-in link that it prints."
	if isForPrograms(r) {
		remedy = "`gitrig token USER` prints one, to send as `Authorization: Bearer TOKEN`."
	}
	refuse(w, r, http.StatusUnauthorized, sentence(cause.Error())+" "+remedy)
}

// refuse answers someone who has not been let in, and so tells nothing of the rig.
func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	if isForPrograms(r) {
		_ = writeJSON(w, status, apiError{Error: message})
		return
	}
	title := http.StatusText(status)
	if status == http.StatusUnauthorized {
		title = "Sign in to gitrig"
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>%[1]s</title>`+
		`<style>%[2]s</style><main><h1>%[1]s</h1><p>%[3]s</p></main></html>`, html.EscapeString(title), gateStyle, prose(message))
}
