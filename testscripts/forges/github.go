package forges

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gitrig/pkg/forge"
)

// object is a JSON object of the API.
type object = map[string]any

// hub follows GitHub's REST API, version 2022-11-28, as far as gitrig and its tests use it. Its repositories are real.
type hub struct {
	sync.Mutex
	dir, token string
	repos      map[string]*hubRepo
}

type hubRepo struct {
	dir      string
	issues   []*hubIssue // pull requests share their numbers
	statuses map[string][]object
}

type hubIssue struct {
	Title, Body, State string
	Head, Base         string // set for a pull request
	Labels             []string
	number             int
	comments           []object
	mergeCommit        string
}

// GitHub starts a stand-in for a GitHub Enterprise server that lasts as long as the test.
func GitHub(t testing.TB) Server {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	h := &hub{dir: t.TempDir(), token: "made-up-token", repos: map[string]*hubRepo{}}
	mux := http.NewServeMux()
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + h.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + Owner}}
	mux.HandleFunc("/"+Owner+"/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != h.token {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	const repo = " /api/v3/repos/" + Owner + "/{repo}"
	for pattern, answer := range map[string]func(call) (int, any){
		"POST /api/v3/user/repos": h.create,
		"GET" + repo + "/issues":  listIssues, "POST" + repo + "/issues": open, "GET" + repo + "/issues/{n}": showIssue, "PATCH" + repo + "/issues/{n}": edit,
		"DELETE" + repo + "/issues/{n}":       lose,
		"GET" + repo + "/issues/{n}/comments": listComments, "POST" + repo + "/issues/{n}/comments": comment,
		"GET" + repo + "/pulls": listPulls, "POST" + repo + "/pulls": open, "GET" + repo + "/pulls/{n}": showPull, "PATCH" + repo + "/pulls/{n}": edit,
		"PUT" + repo + "/pulls/{n}/merge": merge, "POST" + repo + "/statuses/{sha}": addStatus, "GET" + repo + "/commits/{sha}/statuses": listStatuses,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := h.serve(call{Request: r, header: w.Header()}, answer)
			if message, failed := body.(string); failed {
				body = object{"message": message, "status": strconv.Itoa(status)}
			}
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Server{Kind: forge.GitHub, URL: server.URL, Token: h.token}
}

// call is one request, with what its path names.
type call struct {
	*http.Request
	header http.Header
	repo   *hubRepo
	issue  *hubIssue
}

func (c call) read(into any) { _ = json.NewDecoder(c.Body).Decode(into) }

func (c call) aboutPulls() bool { return strings.Contains(c.Pattern, "/pulls") }

func (h *hub) serve(c call, answer func(call) (int, any)) (int, any) {
	h.Lock()
	defer h.Unlock()
	_, password, _ := c.BasicAuth()
	switch given := cmp.Or(password, strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer ")); {
	case given == "": // a private repository is hidden
		return http.StatusNotFound, "Not Found"
	case given != h.token:
		return http.StatusUnauthorized, "Bad credentials"
	}
	if c.repo = h.repos[c.PathValue("repo")]; c.repo == nil && c.PathValue("repo") != "" {
		return http.StatusNotFound, "Not Found"
	}
	if n, err := strconv.Atoi(c.PathValue("n")); err == nil {
		if n < 1 || n > len(c.repo.issues) || c.aboutPulls() && c.repo.issues[n-1].Head == "" {
			return http.StatusNotFound, "Not Found"
		}
		c.issue = c.repo.issues[n-1]
	}
	return answer(c)
}

// sh runs a script in the repository, and returns its output or "".
func (r *hubRepo) sh(script string, args ...string) string {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Env = append(cmd.Environ(), "GIT_DIR="+r.dir, "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=op", "GIT_AUTHOR_EMAIL=op@example.test", "GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=noreply@example.test")
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return string(bytes.TrimSpace(out))
}

func (r *hubRepo) tip(branch string) string {
	return r.sh(`git rev-parse -q --verify "refs/heads/$1"`, branch)
}

func (h *hub) create(c call) (int, any) {
	var asked struct{ Name string }
	c.read(&asked)
	r := &hubRepo{dir: filepath.Join(h.dir, Owner, asked.Name+".git"), statuses: map[string][]object{}}
	h.repos[asked.Name] = r
	r.sh(`mkdir -p "$GIT_DIR"; git init -q --bare -b main; git update-ref HEAD "$(git commit-tree -m 'Initial commit' "$(git mktree </dev/null)")"`)
	return http.StatusCreated, object{"name": asked.Name}
}

func (i *hubIssue) asIssue() object {
	labels := []object{}
	for _, name := range i.Labels {
		labels = append(labels, object{"name": name})
	}
	o := object{"number": i.number, "title": i.Title, "body": nil, "state": i.State, "user": object{"login": Owner}, "labels": labels}
	if i.Body != "" {
		o["body"] = i.Body
	}
	if i.mergeCommit != "" {
		o["pull_request"] = object{"merged_at": time.Now().UTC().Format(time.RFC3339)}
	} else if i.Head != "" {
		o["pull_request"] = object{"merged_at": nil}
	}
	return o
}

func (r *hubRepo) asPull(i *hubIssue) object {
	o := i.asIssue()
	delete(o, "pull_request")
	side := func(branch string) object {
		return object{"ref": branch, "sha": r.tip(branch), "repo": object{"id": 1}}
	}
	// Until the merge, merge_commit_sha is a trial merge that is on no branch.
	maps.Copy(o, object{"head": side(i.Head), "base": side(i.Base), "merged": i.mergeCommit != "", "merge_commit_sha": cmp.Or(i.mergeCommit, strings.Repeat("7", 40))})
	return o
}

func (c call) show(i *hubIssue) object {
	if c.aboutPulls() {
		return c.repo.asPull(i)
	}
	return i.asIssue()
}

// page answers with one page of a list.
func (c call) page(all []object) (int, any) {
	size, _ := strconv.Atoi(cmp.Or(c.FormValue("per_page"), "30"))
	number, _ := strconv.Atoi(cmp.Or(c.FormValue("page"), "1"))
	size = min(size, 100)
	if number*size < len(all) {
		c.header.Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, c.Host, c.URL.Path, number+1))
	}
	return http.StatusOK, append([]object{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...)
}

func (c call) list(keep func(*hubIssue) bool) (int, any) {
	var all []object
	for _, i := range slices.Backward(c.repo.issues) {
		if state := cmp.Or(c.FormValue("state"), "open"); (state == "all" || state == i.State) && keep(i) {
			all = append(all, c.show(i))
		}
	}
	return c.page(all)
}

func listIssues(c call) (int, any) {
	return c.list(func(i *hubIssue) bool {
		return !slices.ContainsFunc(strings.Split(c.FormValue("labels"), ","), func(label string) bool { return label != "" && !slices.Contains(i.Labels, label) })
	})
}

func listPulls(c call) (int, any) {
	return c.list(func(i *hubIssue) bool {
		return i.Head != "" && (c.FormValue("head") == "" || c.FormValue("head") == Owner+":"+i.Head)
	})
}

func open(c call) (int, any) {
	i := &hubIssue{State: "open", number: len(c.repo.issues) + 1}
	c.read(i)
	duplicate := slices.ContainsFunc(c.repo.issues, func(other *hubIssue) bool { return other.Head == i.Head && other.State == "open" })
	if i.Title == "" || c.aboutPulls() && (duplicate || c.repo.tip(i.Head) == "" || c.repo.tip(i.Base) == "") {
		return http.StatusUnprocessableEntity, "Validation Failed"
	}
	c.repo.issues = append(c.repo.issues, i)
	return http.StatusCreated, c.show(i)
}

func showIssue(c call) (int, any) { return http.StatusOK, c.issue.asIssue() }

func showPull(c call) (int, any) { return http.StatusOK, c.repo.asPull(c.issue) }

func edit(c call) (int, any) {
	c.read(c.issue)
	return http.StatusOK, c.show(c.issue)
}

func listComments(c call) (int, any) { return c.page(c.issue.comments) }

func comment(c call) (int, any) {
	var said object
	c.read(&said)
	c.issue.comments = append(c.issue.comments, said)
	return http.StatusCreated, said
}

// addStatus refuses in a repository named for it, as GitHub does a token that lacks the permission for statuses.
func addStatus(c call) (int, any) {
	if strings.Contains(c.PathValue("repo"), "narrow") {
		return http.StatusForbidden, "Resource not accessible by personal access token"
	}
	var status object
	c.read(&status)
	c.repo.statuses[c.PathValue("sha")] = append(c.repo.statuses[c.PathValue("sha")], status)
	return http.StatusCreated, status
}

// lose takes a pull request away, as Gitea lets an owner do and GitHub's staff can.
func lose(c call) (int, any) {
	c.issue.Head = ""
	return http.StatusOK, object{}
}

func listStatuses(c call) (int, any) { return c.page(c.repo.statuses[c.PathValue("sha")]) }

func merge(c call) (int, any) {
	var asked struct {
		Method string `json:"merge_method"`
	}
	c.read(&asked)
	i := c.issue
	i.mergeCommit = c.repo.sh(`work=$(mktemp -d); trap 'rm -rf "$work"' EXIT; origin=$GIT_DIR; unset GIT_DIR
		git clone -q -b "$2" "$origin" "$work"; cd "$work"
		case $3 in
		squash) git merge -q --squash "origin/$1" >&2; git commit -qm "$4" ;;
		rebase) git checkout -q "origin/$1"; git rebase -q --force-rebase "$2" ;;
		*) git merge -q --no-ff -m "Merge pull request from $1" "origin/$1" >&2 ;;
		esac
		git push -q origin "HEAD:$2"; git rev-parse HEAD`, i.Head, i.Base, asked.Method, fmt.Sprintf("%s (#%d)", i.Title, i.number))
	if i.mergeCommit == "" {
		return http.StatusMethodNotAllowed, "Pull Request is not mergeable"
	}
	i.State = "closed"
	return http.StatusOK, object{"sha": i.mergeCommit, "merged": true}
}
