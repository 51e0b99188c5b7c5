package web

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/maintain"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

//go:embed openapi.json
var openAPI []byte

func (s *Server) apiRoutes() map[string]handler {
	return map[string]handler{
		"GET /api/environments": s.listEnvironments,
		"POST /api/environments": patching(func(r *request, p environment.Patch) error {
			e, err := s.environments(r).Create(r.Context(), p)
			if err != nil {
				return err
			}
			r.reply.Header().Set("Location", "/api/environments/"+e.ID)
			return writeJSON(r.reply, http.StatusCreated, e)
		}),
		"GET /api/environments/{id}": func(r *request) error { return r.json(s.environments(r).Get(r.ref())) },
		"PATCH /api/environments/{id}": patching(func(r *request, p environment.Patch) error {
			return r.json(s.environments(r).Update(r.Context(), r.ref(), p))
		}),
		"DELETE /api/environments/{id}": func(r *request) error {
			err := s.environments(r).Delete(r.Context(), r.ref())
			if err == nil {
				r.reply.WriteHeader(http.StatusNoContent)
			}
			return err
		},
		"POST /api/environments/{id}/publish": func(r *request) error { return r.json(s.environments(r).Publish(r.Context(), r.ref())) },
		"PATCH /api/seats/{name}":             patching(s.patchSeat),
		"GET /api/openapi.json":               func(r *request) error { return r.json(json.RawMessage(openAPI), nil) },
	}
}

func (s *Server) environments(r *request) maintain.Environments {
	return maintain.Environments{Home: s.home, Owner: r.grant.User}
}

func (r *request) ref() maintain.Ref { return maintain.Ref{ID: r.PathValue("id")} }

func (s *Server) listEnvironments(r *request) error {
	all, faults, err := s.environments(r).List()
	if err != nil {
		return err
	}
	// The reply is a bare array, so a file that cannot be read is named beside it.
	for _, f := range faults {
		r.reply.Header().Add("Gitrig-Unreadable", text.Clip(text.Line(f.String()), 300))
	}
	listed, err := environment.WithStatus(all, r.URL.Query().Get("status"))
	return r.json(append([]environment.Environment{}, listed...), err)
}

type seatPatch struct {
	EnvironmentID environment.Field[string] `json:"environmentId"`
}

// apiSeat leaves out the row's variables and command, which may hold secrets.
type apiSeat struct {
	Name          string       `json:"name"`
	Type          rig.SeatType `json:"type"`
	Tier          rig.Tier     `json:"tier"`
	Provider      rig.Provider `json:"provider"`
	Owner         string       `json:"owner"`
	Environment   *string      `json:"environment"`
	EnvironmentID *string      `json:"environmentId"`
}

func (s *Server) patchSeat(r *request, p seatPatch) error {
	var row rig.Seat
	var err error
	switch id, name := p.EnvironmentID, r.PathValue("name"); {
	case !id.Given:
		row, err = s.ownSeat(r, name)
	case id.Value == nil:
		row, err = s.environments(r).Assign(r.Context(), name, maintain.Ref{})
	case *id.Value == "":
		err = invalidField("environmentId", "it is empty", "give an environment's id, or null for none")
	default:
		row, err = s.environments(r).Assign(r.Context(), name, maintain.Ref{ID: *id.Value})
	}
	if err != nil {
		return err
	}
	seat := apiSeat{Name: row.Name, Type: row.Type, Tier: row.Tier, Provider: row.Provider, Owner: row.OwnedBy()}
	if row.Environment != "" {
		seat.Environment = &row.Environment
		if e, err := s.environments(r).Get(maintain.Ref{Slug: row.Environment}); err == nil {
			seat.EnvironmentID = &e.ID
		}
	}
	return r.json(seat, nil)
}

// ownSeats returns the user's rows of a table.
func (r *request) ownSeats(table *rig.Rig) []rig.Seat {
	return slices.DeleteFunc(slices.Clone(table.Seats), func(row rig.Seat) bool { return row.OwnedBy() != r.grant.User })
}

func (s *Server) ownSeat(r *request, name string) (rig.Seat, error) {
	dev, err := maintain.LoadDev(s.home)
	if err != nil {
		return rig.Seat{}, err
	}
	for _, row := range r.ownSeats(dev) {
		if row.Name == name {
			return row, nil
		}
	}
	return rig.Seat{}, fault.NotFound.Errorf("%s has no seat named %q", r.grant.User, name)
}

func invalidField(field, cause, suggestion string) error {
	return fault.Invalid.Errorf("%w", environment.Problems{{Field: field, Cause: cause, Suggestion: suggestion}})
}

func unreadable(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.Invalid.Errorf("%w: the limit is %d KiB", err, maxBody>>10)
	}
	return fault.Invalid.Errorf("the request cannot be read: %w", err)
}

// patching serves a request whose body is a T, a struct of environment.Field values.
func patching[T any](serve func(*request, T) error) handler {
	return func(r *request) error {
		var patch T
		body, err := io.ReadAll(r.Body)
		if err == nil {
			body, err = text.Decode(body)
		}
		if err != nil {
			return unreadable(err)
		}
		if err := decodeFields(body, &patch); err != nil {
			return err
		}
		return serve(r, patch)
	}
}

// decodeFields decodes key by key, so that each fault names its field and no key is dropped in silence.
func decodeFields(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if open, _ := decoder.Token(); open != json.Delim('{') || !json.Valid(body) || !utf8.Valid(body) {
		return fault.Invalid.Errorf("the body must be one JSON object, in UTF-8")
	}
	fields, seen := map[string]any{}, map[string]bool{}
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		fields[field.Tag.Get("json")] = value.Addr().Interface()
	}
	for decoder.More() {
		next, _ := decoder.Token() // the body is valid, so this is a key
		key, _ := next.(string)
		switch {
		case fields[key] == nil:
			return invalidField(text.Clip(key, 80), "there is no such field to set", "use "+strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case seen[key]:
			return invalidField(key, "it is given twice", "give it once")
		}
		seen[key] = true
		if err := decoder.Decode(fields[key]); err != nil {
			return invalidField(key, "its value has the wrong type", "see /api/openapi.json")
		}
	}
	return nil
}

type apiError struct {
	Error    string               `json:"error"`
	Problems environment.Problems `json:"problems,omitempty"`
}

func (r *request) json(v any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(r.reply, http.StatusOK, v)
}

func writeJSON(w http.ResponseWriter, status int, v any) error {
	data, err := files.JSON(v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(data) // a client that has gone needs no answer
	return nil
}

func statusOf(err error) int {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch kind := fault.KindOf(err); {
	case err == nil:
		return http.StatusOK
	case tooLarge:
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errNotOperator):
		return http.StatusForbidden
	case errors.Is(err, errWrongMethod):
		return http.StatusMethodNotAllowed
	case kind == fault.Invalid:
		return http.StatusBadRequest
	case kind == fault.NotFound:
		return http.StatusNotFound
	case kind == fault.NotYet:
		return http.StatusServiceUnavailable
	case kind != fault.Refused:
		return http.StatusInternalServerError
	case errors.Is(err, environment.ErrDraft), errors.Is(err, environment.ErrUnavailable), len(environment.ProblemsOf(err)) > 0:
		return http.StatusUnprocessableEntity
	}
	return http.StatusConflict
}
