package web

import (
	_ "embed"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"gitrig/pkg/configure"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

//go:embed openapi.json
var openAPI []byte

func (s *Server) apiRoutes() map[string]handler {
	return map[string]handler{
		"GET /api/environments": s.listEnvironments,
		"POST /api/environments": withBody(func(r *request, body []byte) error {
			var p environment.Patch
			if err := decodeFields(body, &p, nil); err != nil {
				return err
			}
			e, err := s.environments(r).Create(r.Context(), p)
			if err != nil {
				return err
			}
			r.reply.Header().Set("Location", "/api/environments/"+e.ID)
			return writeJSON(r.reply, http.StatusCreated, e)
		}),
		"GET /api/environments/{id}": func(r *request) error { return r.json(s.environments(r).Get(r.ref())) },
		"PATCH /api/environments/{id}": withBody(func(r *request, body []byte) error {
			return r.json(s.environments(r).Revise(r.Context(), r.ref(), func(stored environment.Environment) (p environment.Patch, err error) {
				err = decodeFields(body, &p, stored)
				return p, err
			}))
		}),
		"DELETE /api/environments/{id}": func(r *request) error {
			err := s.environments(r).Delete(r.Context(), r.ref())
			if err == nil {
				r.reply.WriteHeader(http.StatusNoContent)
			}
			return err
		},
		"POST /api/environments/{id}/publish": func(r *request) error { return r.json(s.environments(r).Publish(r.Context(), r.ref())) },
		"PATCH /api/seats/{name}":             withBody(s.patchSeat),
		"GET /api/openapi.json":               func(r *request) error { return r.json(json.RawMessage(openAPI), nil) },
	}
}

func (s *Server) environments(r *request) configure.Environments {
	return configure.Environments{Home: s.home, Owner: r.grant.User}
}

func (r *request) ref() configure.Ref { return configure.Ref{ID: r.PathValue("id")} }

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

func (s *Server) patchSeat(r *request, body []byte) error {
	row, err := s.ownSeat(r, r.PathValue("name"))
	if err != nil {
		return err
	}
	var p seatPatch
	if err := decodeFields(body, &p, s.apiSeat(r, row)); err != nil {
		return err
	}
	switch id := p.EnvironmentID; {
	case !id.Given:
	case id.Value == nil:
		row, err = s.environments(r).Assign(r.Context(), row.Name, configure.Ref{})
	case *id.Value == "":
		err = invalidField("environmentId", "it is empty", "give an environment's id, or null for none")
	default:
		row, err = s.environments(r).Assign(r.Context(), row.Name, configure.Ref{ID: *id.Value})
	}
	return r.json(s.apiSeat(r, row), err)
}

func (s *Server) apiSeat(r *request, row rig.Seat) apiSeat {
	seat := apiSeat{Name: row.Name, Type: row.Type, Tier: row.Tier, Provider: row.Provider, Owner: row.OwnedBy()}
	if row.Environment != "" {
		seat.Environment = &row.Environment
		if e, err := s.environments(r).Get(configure.Ref{Slug: row.Environment}); err == nil {
			seat.EnvironmentID = &e.ID
		}
	}
	return seat
}

// ownSeats returns the user's rows of a table.
func (r *request) ownSeats(table *rig.Rig) []rig.Seat {
	return slices.DeleteFunc(slices.Clone(table.Seats), func(row rig.Seat) bool { return row.OwnedBy() != r.grant.User })
}

func (s *Server) ownSeat(r *request, name string) (rig.Seat, error) {
	dev, err := configure.LoadDev(s.home)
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
