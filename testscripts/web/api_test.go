package web

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"gitrig/pkg/environment"
	"gitrig/pkg/files"
)

type object = map[string]any

// client calls the API, and holds each exchange to the OpenAPI file.
type client struct {
	*site
	headers []string
	spec    object
	// tried holds each "operation status" that has been met.
	tried map[string]bool
}

func (s *site) client() client {
	c := client{site: s, headers: s.as("operator"), tried: map[string]bool{}}
	c.spec = s.expect(http.StatusOK, "GET /api/openapi.json", "", c.headers...).object()
	return c
}

func (c client) with(headers []string) client {
	c.headers = headers
	return c
}

// at walks the description, following references.
func (c client) at(from any, keys ...string) object {
	node, _ := from.(object)
	if ref, ok := node["$ref"].(string); ok {
		node = c.at(c.spec, strings.Split(ref, "/")[1:]...)
	}
	if len(keys) == 0 {
		return node
	}
	return c.at(node[keys[0]], keys[1:]...)
}

// call sends an operation such as "GET /api/environments/{id}", with arg in place of its parameter or as its query.
func (c client) call(status int, operation, arg, body string) reply {
	c.Helper()
	call := strings.NewReplacer("{id}", arg, "{name}", arg).Replace(operation)
	if call == operation {
		call += arg
	}
	got := c.expect(status, call, body, c.headers...)
	method, path, _ := strings.Cut(operation, " ")
	described := c.at(c.spec, "paths", path, strings.ToLower(method))
	if c.tried[fmt.Sprint(operation, " ", status)] = true; c.at(described, "responses", fmt.Sprint(status)) == nil {
		c.Fatalf("the description of %s lacks status %d", operation, status)
	}
	c.conforms(operation+" reply", got.body, c.at(described, "responses", fmt.Sprint(status), "content", "application/json", "schema"))
	if status < http.StatusBadRequest {
		c.conforms(operation+" request", body, c.at(described, "requestBody", "content", "application/json", "schema"))
	}
	return got
}

func (c client) conforms(where, body string, schema object) {
	c.Helper()
	var value any
	if body != "" || schema != nil {
		c.check(json.Unmarshal([]byte(body), &value))
		c.fits(where, value, schema)
	}
}

func (c client) fits(where string, value any, schema object) {
	c.Helper()
	kind := map[string]string{"<nil>": "null", "string": "string", "bool": "boolean", "[]interface {}": "array", "map[string]interface {}": "object"}[fmt.Sprintf("%T", value)]
	choices, _ := schema["enum"].([]any)
	if kind == "" || !strings.Contains(fmt.Sprint(schema["type"]), kind) || choices != nil && !slices.Contains(choices, value) {
		c.Fatalf("%s: %v does not fit %v", where, value, schema)
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			c.fits(where+"[]", item, c.at(schema, "items"))
		}
	case object:
		required, _ := schema["required"].([]any)
		for _, key := range required {
			if _, present := value[key.(string)]; !present {
				c.Fatalf("%s lacks %s", where, key)
			}
		}
		for key, item := range value {
			if schema["properties"] != nil {
				c.fits(where+"."+key, item, c.at(schema, "properties", key))
			}
		}
	}
}

const (
	list      = "GET /api/environments"
	create    = "POST /api/environments"
	read      = "GET /api/environments/{id}"
	update    = "PATCH /api/environments/{id}"
	remove    = "DELETE /api/environments/{id}"
	publish   = "POST /api/environments/{id}/publish"
	patchSeat = "PATCH /api/seats/{name}"
)

func (c client) create(body string) string {
	return c.call(201, create, "", body).object()["id"].(string)
}

func TestEveryFieldReachesTheFile(t *testing.T) {
	t.Parallel()
	c := newSite(t).serve("127.0.0.1:0").client()
	first := object{
		"name": "First <one>", "slug": "first", "description": "Two\nlines", "pipPackages": []any{"requests>=2"}, "npmPackages": []any{"left-pad@1"},
		"networkingMode": "limited", "allowedHosts": []any{"a.example.com"}, "allowedLocal": []any{"127.0.0.1:5432"},
		"allowPackageManagers": false, "status": "published", "availableInAllProjects": false, "projects": []any{"shop"},
	}
	second := object{
		"name": "Second", "slug": "other", "description": "yes", "pipPackages": []any{"rich"}, "npmPackages": []any{"zod"},
		"networkingMode": "unrestricted", "allowedHosts": []any{"b.example.com"}, "allowedLocal": []any{"127.0.0.1:6379"},
		"allowPackageManagers": true, "status": "draft", "availableInAllProjects": true, "projects": []any{"till"},
	}
	var settable []string
	for field := range reflect.TypeFor[environment.Patch]().Fields() {
		settable = append(settable, field.Tag.Get("json"))
	}
	slices.Sort(settable)
	described := maps.Clone(c.at(c.spec, "components", "schemas", "EnvironmentPatch", "properties"))
	maps.DeleteFunc(described, func(_ string, schema any) bool { return c.at(schema)["readOnly"] == true })
	for _, keyed := range []object{first, second, described} {
		if keys := slices.Sorted(maps.Keys(keyed)); !slices.Equal(keys, settable) {
			t.Fatalf("%v are not the fields of a patch, %v", keys, settable)
		}
	}
	id, want := c.create(string(must(json.Marshal(first)))), maps.Clone(first)
	verify := func(step string) {
		t.Helper()
		var file object
		c.check(yaml.Unmarshal([]byte(c.sh(`git -C shop show "main:environments/operator/$1.yaml"`, want["slug"].(string))), &file))
		served := c.call(200, read, id, "").object()
		for key, value := range want {
			if !reflect.DeepEqual(file[key], value) || !reflect.DeepEqual(served[key], value) {
				t.Fatalf("after %s, %s is %#v in the file and %#v in the API, want %#v", step, key, file[key], served[key], value)
			}
		}
	}
	patch := func(key string, value, stored any) {
		t.Helper()
		body := string(must(json.Marshal(object{key: value})))
		c.call(200, update, id, body)
		if want[key] = stored; want["networkingMode"] == "unrestricted" {
			want["allowedHosts"] = []any{}
		}
		verify(body)
	}
	verify("create")
	for _, key := range settable {
		patch(key, second[key], second[key])
	}
	c.call(200, update, id, string(must(json.Marshal(first))))
	want = maps.Clone(first)
	verify("a patch of everything")
	cleared := object{"slug": "first-one", "description": "", "networkingMode": "unrestricted", "allowPackageManagers": true, "status": "draft", "availableInAllProjects": true}
	for _, key := range settable {
		if stored, scalar := cleared[key]; scalar {
			patch(key, nil, stored)
		} else if key != "name" {
			patch(key, nil, []any{})
		}
	}
}

func TestEachAnswerOfTheAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve("127.0.0.1:0")
	c := s.client()
	s.sh(`echo mine >>shop/CULTURE.md; echo staged >shop/notes.txt; git -C shop add notes.txt`)
	web, draft := c.create(`{"name": "Web"}`), c.create(`{"name": "Draft"}`)
	assign := func(id string) string { return fmt.Sprintf(`{"environmentId": %q}`, id) }

	for body, field := range map[string]string{
		`{"name": "X", "colour": 1}`: "colour", `{"name": "X", "id": "mine"}`: "id", `{"name": "X", "Name": "Y"}`: "Name", `{"name": "X", "name": "Y"}`: "name",
		`{"name": "X", "owner": "ada"}`: "owner",
		`{"name": 7}`:                   "name", `{"name": null}`: "name", `{"name": "X", "pipPackages": "rich"}`: "pipPackages", `{"name": "X", "status": "live"}`: "status",
		`{"name": "X", "npmPackages": ["zod; true"]}`: "npmPackages", `{"name": "` + strings.Repeat("x", 121) + `"}`: "name",
		``: "", `null`: "", `[]`: "", `{"name": "X"} {}`: "", `{"name": `: "", "{\"name\": \"\xff\"}": "", `{"name": ` + strings.Repeat("[", 100_000): "",
	} {
		for _, operation := range [][2]string{{create, ""}, {update, web}} {
			if got := c.call(400, operation[0], operation[1], body); field != "" {
				s.contains(got.body, `"field": "`+field+`"`)
			}
		}
	}
	s.expect(200, "PATCH /api/environments/"+web, "\ufeff{\r\n}\r\n", c.headers...)
	c.call(409, create, "", `{"name": "WEB"}`)
	c.call(409, update, draft, `{"slug": "web"}`)
	c.call(200, update, web, `{"description": "For the site"}`)
	c.call(422, patchSeat, "build-claude", assign(web))
	c.call(200, publish, web, "")
	c.call(400, list, "?status=gone", "")
	for query, want := range map[string]int{"": 2, "?status=draft": 1, "?status=published": 1} {
		if got := strings.Count(c.call(200, list, query, "").body, `"id"`); got != want {
			t.Errorf("the list%s has %d, want %d", query, got, want)
		}
	}

	c.call(400, patchSeat, "build-claude", assign(""))
	c.call(400, patchSeat, "build-claude", `{"provider": "codex"}`)
	c.call(404, patchSeat, "build-claude", assign("unknown"))
	c.call(404, patchSeat, "build-nobody", `{}`)
	c.call(200, patchSeat, "build-claude", assign(web))
	s.contains(c.call(200, patchSeat, "build-claude", `{}`).body, web)
	s.contains(c.call(409, remove, web, "").body, "build-claude")
	s.contains(s.sh("git -C shop show main:seats.json"), `"environment": "web"`)

	ada, stranger, huge := c.with(s.as("ada")), c.with(nil), `{"name": "`+strings.Repeat("x", 257<<10)+`"}`
	if body := strings.TrimSpace(ada.call(200, list, "", "").body); body != "[]" {
		t.Errorf("another user's list is %s", body)
	}
	for operation, body := range map[string]string{read: "", update: `{"name": "Mine"}`, remove: "", publish: ""} {
		ada.call(404, operation, draft, body)
		c.call(404, operation, "unknown", body)
		stranger.call(401, operation, draft, body)
	}
	hers := ada.create(`{"name": "Web", "status": "published"}`)
	ada.call(404, patchSeat, "build-claude", assign(hers))
	c.call(404, patchSeat, "build-claude", assign(hers))
	for operation, arg := range map[string]string{list: "", create: "", patchSeat: "build-claude", "GET /api/openapi.json": ""} {
		stranger.call(401, operation, arg, "")
	}
	for operation, arg := range map[string]string{create: "", update: web, patchSeat: "build-claude"} {
		c.call(413, operation, arg, huge)
	}

	// The operator's own edits stay theirs, and a change to a file that they are editing is refused.
	if status := s.sh("git -C shop status --porcelain"); status != "M CULTURE.md\nA  notes.txt" {
		t.Errorf("DEV's status is %q", status)
	}
	s.sh(`echo '# mine' >>shop/environments/operator/draft.yaml; echo >>shop/seats.json`)
	c.call(409, publish, draft, "")
	c.call(409, patchSeat, "build-claude", `{"environmentId": null}`)
	s.sh(`git -C shop checkout -q seats.json`)
	s.contains(c.call(200, patchSeat, "build-claude", `{"environmentId": null}`).body, `"environmentId": null`)
	c.call(200, read, web, "")
	c.call(204, remove, web, "")
	c.call(200, "GET /api/openapi.json", "", "")
	s.contains(s.sh("gitrig log"), "environment.created", "environment.updated", "environment.published", "environment.assigned", "environment.deleted")

	for path, item := range c.at(c.spec, "paths") {
		for method := range item.(object) {
			for status := range c.at(item, method, "responses") {
				if answer := strings.ToUpper(method) + " " + path + " " + status; !c.tried[answer] {
					t.Errorf("%s is described, but no test met it", answer)
				}
			}
		}
	}
}

func TestAnObjectGoesBackAsItWasRead(t *testing.T) {
	t.Parallel()
	c := newSite(t).serve("127.0.0.1:0").client()
	c.sh("gitrig env create Web --project shop --project later; gitrig env publish web")
	id := reply{body: c.sh("gitrig env show web --json")}.object()["id"].(string)
	with := func(from reply, key string, value any) string {
		changed := from.object()
		changed[key] = value
		return string(must(json.Marshal(changed)))
	}
	first, head := c.call(200, read, id, ""), c.sh("git -C shop rev-parse HEAD")
	if c.call(200, update, id, first.body).body != first.body || c.sh("git -C shop rev-parse HEAD") != head {
		t.Error("sending it back unchanged changed it")
	}
	c.write("clock", "1m")
	c.contains(c.call(200, update, id, with(first, "description", "Mine")).body, `"Mine"`)
	c.contains(c.call(409, update, id, with(first, "name", "Late")).body, "changed since you read it")
	c.contains(c.call(400, update, id, with(c.call(200, read, id, ""), "createdAt", "2001-01-01T00:00:00Z")).body, `"field": "createdAt"`)

	seat := c.call(200, patchSeat, "build-claude", with(c.call(200, patchSeat, "build-claude", `{}`), "environmentId", id))
	c.contains(seat.body, `"environment": "web"`)
	c.contains(c.call(400, patchSeat, "build-claude", with(seat, "environment", "other")).body, `"field": "environment"`)
}

func TestRacingCreatesGetOneSlug(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve("127.0.0.1:0")
	headers, statuses := s.as("operator"), make([]int, 4)
	var racing sync.WaitGroup
	for i := range statuses {
		racing.Go(func() {
			statuses[i] = must(send("POST", s.address+"/api/environments", `{"name": "Web"}`, headers...)).status
		})
	}
	if racing.Wait(); !slices.Equal(slices.Sorted(slices.Values(statuses)), []int{201, 409, 409, 409}) {
		t.Errorf("the statuses are %v", statuses)
	}
}

func TestASecondRigKeepsItsPort(t *testing.T) {
	t.Parallel()
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	// The system hands out no port this low by itself, so it stays free.
	var last string
	for port := 20_000 + os.Getpid()%5_000; last == ""; port++ {
		if free, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && free.Close() == nil {
			last = "http://" + free.Addr().String()
		}
	}
	s := newSite(t)
	s.check(files.WriteJSON(s.home.Private("page.json"), object{"address": last}))
	if s.serve(taken.Addr().String()); s.address != last {
		t.Errorf("the page was at %s, and is now at %s", last, s.address)
	}
}

func TestTheGuard(t *testing.T) {
	t.Parallel()
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	s := newSite(t).serve(taken.Addr().String())
	if strings.HasSuffix(s.address, taken.Addr().String()) {
		t.Fatalf("the page claims the taken address %s", s.address)
	}
	s.expect(200, "GET /healthz", "")
	for _, call := range []string{"GET /", "GET /numbers", "GET /numbers.csv", "GET /metrics", "GET /static/page.js", "GET /nothing", "POST /settings/install", "GET /?token=x"} {
		if got := s.expect(401, call, ""); strings.Contains(got.body, "shop") {
			t.Errorf("%s tells a stranger the rig's name", call)
		}
	}

	// The link leaves its token in a cookie, and stays on this site.
	query := strings.TrimPrefix(s.link, s.address+"/")
	signedIn := s.expect(303, "GET /"+query, "")
	s.contains(signedIn.header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	if to := s.expect(303, "GET //site.invalid/"+query, "").header.Get("Location"); to != "/site.invalid" || signedIn.header.Get("Location") != "/" {
		t.Errorf("signing in leads to %s and %s", to, signedIn.header.Get("Location"))
	}
	cookie, _, _ := strings.Cut(signedIn.header.Get("Set-Cookie"), ";")
	s.contains(s.expect(200, "GET /", "", "Cookie", cookie).header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	s.expect(401, "GET /api/environments"+query, "")

	s.expect(200, "GET /", "", "Cookie", cookie, "Host", "localhost:9000")
	s.expect(403, "GET /", "", "Cookie", cookie, "Host", "rig.invalid")
	s.expect(403, "GET /healthz", "", "Host", "localhost.invalid")
	s.sh(`cd shop; echo 'web: {hosts: [Rig.invalid]}' >>gitrig.yaml; git commit -qam Proxy; gitrig install`)
	s.expect(200, "GET /", "", "Cookie", cookie, "Host", "rig.invalid")
	for _, header := range [][2]string{{"Origin", "http://site.invalid"}, {"Origin", "null"}, {"Origin", "http://" + taken.Addr().String()}, {"Sec-Fetch-Site", "same-site"}} {
		s.expect(403, "POST /api/environments", `{"name": "X"}`, "Cookie", cookie, header[0], header[1])
	}
	s.expect(201, "POST /api/environments", `{"name": "X"}`, "Cookie", cookie, "Origin", s.address)

	ada := s.as("ada")
	s.expect(200, "GET /board", "", ada...)
	s.expect(403, "POST /settings/install", "", ada...)
	s.expect(403, "POST /inbox/answer", "answer=yes", ada...)
	s.contains(s.expect(404, "GET /api/nothing", "", ada...).object()["error"].(string), "nothing at /api/nothing")
	s.contains(s.expect(405, "PUT /api/environments/x", "{}", ada...).object()["error"].(string), "use GET or PATCH or DELETE")
	s.contains(s.expect(404, "GET /nothing", "", ada...).body, `href="/numbers"`)
	s.expect(413, "POST /settings/environments/new", "name="+strings.Repeat("x", 257<<10), ada...)

	hers, his := strings.Split(strings.TrimPrefix(ada[1], "Bearer "), "."), strings.Split(s.sh("gitrig token operator"), ".")
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))
	for _, bad := range []string{"", "x", hers[0] + "." + his[1] + "." + hers[2], unsigned + "." + his[1] + ".", newSite(t).sh("gitrig token operator")} {
		s.expect(401, "GET /api/environments", "", "Authorization", "Bearer "+bad, "Cookie", cookie)
	}
	brief := "Bearer " + s.sh("gitrig token bo --expires 1h")
	s.expect(200, "GET /metrics", "", "Authorization", brief)
	s.write("clock", "61m")
	s.contains(s.expect(401, "GET /metrics", "", "Authorization", brief).body, "expired")
	s.sh("gitrig token --revoke ada")
	s.contains(s.expect(401, "GET /board", "", ada...).body, "revoked")
	s.expect(303, "POST /sign-out", "", "Cookie", cookie)
	s.expect(401, "GET /", "", "Cookie", cookie)
	if mode := must(os.Stat(filepath.Join(s.home.Private(), "token.key"))).Mode(); mode != 0o600 {
		t.Errorf("the key's mode is %s", mode)
	}
}
