// Package forges starts forges on loopback for tests: a real Gitea, and a server that follows GitHub's API.
package forges

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"gitrig/pkg/forge"
)

// Owner is the user who owns every repository.
const Owner = "op"

// Server is a running forge.
type Server struct {
	Kind  forge.Kind
	URL   string // such as http://127.0.0.1:PORT
	Token string // Owner's
}

// Call makes a request of the API as Owner, such as POST to "/user/repos", and returns the answer's body.
func (s Server) Call(method, path string, body any) ([]byte, error) {
	root := map[forge.Kind]string{forge.GitHub: "/api/v3", forge.Gitea: "/api/v1"}[s.Kind]
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequest(method, s.URL+root+path, &sent)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

// Must is Call that ends the test on a failure.
func (s Server) Must(t testing.TB, method, path string, body any) []byte {
	t.Helper()
	answer, err := s.Call(method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// NewRepo makes a private repository with one commit on main, and returns a client that has Owner's token.
func (s Server) NewRepo(t testing.TB, name string) forge.Client {
	t.Helper()
	s.Must(t, http.MethodPost, "/user/repos", map[string]any{"name": name, "auto_init": true, "private": true, "default_branch": "main"})
	return forge.Client{Repo: forge.Repo{Kind: s.Kind, Site: s.URL, Owner: Owner, Name: name}, Token: s.Token}
}
