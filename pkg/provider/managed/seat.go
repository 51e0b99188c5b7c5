package managed

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"gitrig/pkg/files"
	"gitrig/pkg/provider"
)

const hostedGuidance = "\n\nThis session runs on a hosted machine, with no clone of the project and no gitrig command, whatever a message says. " +
	"Do the work here. Your last message is recorded on the ticket as its result, so make it whole."

// seat makes what a seat needs from the API, once each, and remembers it across launches.
type seat struct {
	launch      provider.Launch
	environment func() (any, error)
	model       string

	environments anthropic.BetaEnvironmentService
	agents       anthropic.BetaAgentService
	sessions     anthropic.BetaSessionService
	events       anthropic.BetaSessionEventService
}

func newSeat(launch provider.Launch, environment func() (any, error)) *seat {
	// A whole Client would link every one of the SDK's services into gitrig.
	options := anthropic.DefaultClientOptions()
	aliases := map[string]anthropic.BetaManagedAgentsModel{
		"haiku": anthropic.BetaManagedAgentsModelClaudeHaiku5_5, "sonnet": anthropic.BetaManagedAgentsModelClaudeSonnet5_5, "opus": anthropic.BetaManagedAgentsModelClaudeOpus5_5,
	}
	return &seat{
		launch: launch, environment: environment, model: cmp.Or(aliases[cmp.Or(launch.Model, "sonnet")], launch.Model),
		environments: anthropic.NewBetaEnvironmentService(options...), agents: anthropic.NewBetaAgentService(options...),
		sessions: anthropic.NewBetaSessionService(options...), events: anthropic.NewBetaSessionEventService(options...),
	}
}

// made is a thing that the API has created, with a digest of what it was made from.
type made struct {
	ID   string `json:"id"`
	From string `json:"from"`
}

func (s *seat) record(name string) string {
	return filepath.Join(s.launch.AgentDir, "managed", name+".json")
}

// once returns the id that create gave for this name, and calls it again when what the thing is made from has changed.
func (s *seat) once(name string, from any, create func() (string, error)) (string, error) {
	// Another key may belong to another workspace.
	data, err := json.Marshal([]any{from, os.Getenv("ANTHROPIC_BASE_URL"), os.Getenv("ANTHROPIC_API_KEY")})
	if err != nil {
		return "", err
	}
	now := made{From: fmt.Sprintf("%.8x", sha256.Sum256(data))}
	if before, _ := files.ReadJSON[made](s.record(name)); before.From == now.From {
		return before.ID, nil
	}
	if now.ID, err = create(); err != nil {
		return "", fmt.Errorf("creating the hosted %s: %w", name, err)
	}
	return now.ID, files.WriteJSON(s.record(name), now)
}

func sessionName(ticket string) string { return "session-" + cmp.Or(ticket, "mail") }

// forget makes the next try start a new session.
func (s *seat) forget(ticket string) error { return os.RemoveAll(s.record(sessionName(ticket))) }

// session returns a ticket's session. Mail about no ticket shares one. A changed environment starts a new one.
func (s *seat) session(ctx context.Context, ticket string) (string, error) {
	payload, err := s.environment()
	if err != nil {
		return "", err
	}
	var params anthropic.BetaEnvironmentNewParams
	body, err := json.Marshal(payload)
	if err = cmp.Or(err, params.UnmarshalJSON(body)); err != nil {
		return "", err
	}
	environment, err := s.once("environment", payload, func() (string, error) { return s.createEnvironment(ctx, params) })
	if err != nil {
		return "", err
	}
	definition := s.agent(params.Config.OfCloud.Networking.OfUnrestricted == nil)
	agent, err := s.once("agent", definition, func() (string, error) {
		created, err := s.agents.New(ctx, definition)
		if err != nil {
			return "", err
		}
		return created.ID, nil
	})
	if err != nil {
		return "", err
	}
	return s.once(sessionName(ticket), environment, func() (string, error) {
		created, err := s.sessions.New(ctx, anthropic.BetaSessionNewParams{
			Agent: anthropic.BetaSessionNewParamsAgentUnion{OfString: anthropic.String(agent)}, EnvironmentID: environment,
			Title: anthropic.String(s.launch.Seat + ": " + cmp.Or(ticket, "mail")),
		})
		if hasStatus(err, http.StatusNotFound, http.StatusBadRequest) {
			// Someone may have deleted or archived them, so the next try makes both anew.
			err = errors.Join(err, os.RemoveAll(s.record("environment")), os.RemoveAll(s.record("agent")))
		}
		if err != nil {
			return "", err
		}
		return created.ID, nil
	})
}

func (s *seat) createEnvironment(ctx context.Context, params anthropic.BetaEnvironmentNewParams) (string, error) {
	created, err := s.environments.New(ctx, params, option.WithMaxRetries(0))
	if hasStatus(err, http.StatusConflict) {
		// One that has the name already may have other rules, so it is never taken over.
		params.Name += " " + rand.Text()[:8]
		created, err = s.environments.New(ctx, params)
	}
	if err != nil {
		return "", err
	}
	return created.ID, nil
}

func (s *seat) agent(limited bool) anthropic.BetaAgentNewParams {
	tools := &anthropic.BetaManagedAgentsAgentToolset20260401Params{}
	if limited {
		// These two run outside the session's machine, and so outside its list of hosts.
		tools.Configs = []anthropic.BetaManagedAgentsAgentToolConfigParamsUnion{
			{OfWebFetch: &anthropic.BetaManagedAgentsWebFetchToolConfigParams{Enabled: anthropic.Bool(false)}},
			{OfWebSearch: &anthropic.BetaManagedAgentsWebSearchToolConfigParams{Enabled: anthropic.Bool(false)}},
		}
	}
	return anthropic.BetaAgentNewParams{
		Name: "gitrig " + s.launch.Seat, Model: anthropic.BetaManagedAgentsModelConfigParams{ID: s.model},
		System: anthropic.String(s.launch.Guidance + hostedGuidance), Tools: []anthropic.BetaAgentNewParamsToolUnion{{OfAgentToolset20260401: tools}},
	}
}

func hasStatus(err error, codes ...int) bool {
	api, ok := errors.AsType[*anthropic.Error](err)
	return ok && slices.Contains(codes, api.StatusCode)
}
