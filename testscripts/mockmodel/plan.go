package mockmodel

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"
)

const planAccount = "made-up-account"

// UseCodexPlan changes the user that [Model.Install] made from an API key to a made-up ChatGPT plan.
// It returns the variable that sends the login's renewal here too, where it is always refused.
func (m *Model) UseCodexPlan(t testing.TB, dir string) string {
	t.Helper()
	part := func(v object) string { return base64.RawURLEncoding.EncodeToString([]byte(encode(v))) }
	claims := object{"exp": 4102444800, "https://api.openai.com/auth": object{"chatgpt_plan_type": "pro", "chatgpt_account_id": planAccount}}
	token := part(object{"alg": "none"}) + "." + part(claims) + ".made-up"
	for name, content := range map[string]string{
		"config.toml": m.codexConfig() + fmt.Sprintf("\nchatgpt_base_url = \"http://%s/backend-api/\"\n", m.Addr),
		"auth.json": encode(object{"auth_mode": "chatgpt", "last_refresh": time.Now().UTC(), "tokens": object{
			"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": planAccount,
		}}),
	} {
		if err := os.WriteFile(filepath.Join(dir, "home", ".codex", name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return "CODEX_REFRESH_TOKEN_URL_OVERRIDE=http://" + m.Addr + "/backend-api/wham/renew"
}

func (m *Model) codexConfig() string {
	return `model_provider = "mock"
		model_providers.mock = {name = "mock", base_url = "http://` + m.Addr + `/v1", wire_api = "responses", requires_openai_auth = true}`
}

// serveAccount answers Codex's questions about a plan, which cost no model turn.
func (m *Model) serveAccount(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	expired := m.failures[Codex] == "401"
	m.mu.Unlock()
	window := func(percent int, length, left time.Duration) object {
		return object{"used_percent": percent, "limit_window_seconds": length.Seconds(), "reset_after_seconds": left.Seconds(), "reset_at": in(left)}
	}
	answer, ok := map[string]object{
		"check": {"accounts": []object{{"id": planAccount, "workspace_backend_origin": "https://" + m.Addr, "account_routing_override": "NO_CONSTRAINT"}}},
		"usage": {"plan_type": "pro", "rate_limit": object{
			"allowed": true, "limit_reached": false,
			"primary_window": window(12, 5*time.Hour, PlanReset), "secondary_window": window(17, 7*24*time.Hour, 72*time.Hour),
		}},
	}[path.Base(r.URL.Path)]
	switch {
	case expired || path.Base(r.URL.Path) == "renew":
		reply{ResponseWriter: w}.fail(http.StatusUnauthorized, object{"code": "refresh_token_expired"})
	case !ok:
		http.NotFound(w, r)
	default:
		_, _ = fmt.Fprint(w, encode(answer))
	}
}
