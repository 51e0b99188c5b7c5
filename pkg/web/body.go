package web

import (
	"bytes"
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
	"gitrig/pkg/text"
)

func invalidField(field, cause, suggestion string) error {
	return fault.Invalid.Errorf("%w", environment.Problems{{Field: field, Cause: cause, Suggestion: suggestion}})
}

func unreadable(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.Invalid.Errorf("%w: the limit is %d KiB", err, maxBody>>10)
	}
	return fault.Invalid.Errorf("the request cannot be read: %w", err)
}

// withBody reads a request's whole body first, so that a slow client holds no lock.
func withBody(serve func(r *request, body []byte) error) handler {
	return func(r *request) error {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			body, err = text.Decode(body)
		}
		if err != nil {
			return unreadable(err)
		}
		return serve(r, body)
	}
}

// decodeFields fills a struct of environment.Field values key by key, so that each fault names its field and no key is
// dropped in silence. present is the object as the API now serves it: its other keys may come back, but only unchanged.
func decodeFields(body []byte, into, present any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if open, _ := decoder.Token(); open != json.Delim('{') || !json.Valid(body) || !utf8.Valid(body) {
		return fault.Invalid.Errorf("the body must be one JSON object, in UTF-8")
	}
	var served map[string]any
	data, err := json.Marshal(present)
	if err := errors.Join(err, json.Unmarshal(data, &served)); err != nil {
		return err
	}
	fields, seen := map[string]any{}, map[string]bool{}
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		fields[field.Tag.Get("json")] = value.Addr().Interface()
	}
	for decoder.More() {
		next, _ := decoder.Token() // the body is valid, so this is a key
		key, _ := next.(string)
		var sent any
		switch now, isServed := served[key]; {
		case seen[key]:
			return invalidField(key, "it is given twice", "give it once")
		case fields[key] != nil:
			if decoder.Decode(fields[key]) != nil {
				return invalidField(key, "its value has the wrong type", "see /api/openapi.json")
			}
		case !isServed:
			return invalidField(text.Clip(key, 80), "there is no such field to set", "use "+strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case decoder.Decode(&sent) == nil && reflect.DeepEqual(sent, now):
		case key == "updatedAt":
			return fault.Refused.Errorf("it has changed since you read it: read it again, or leave updatedAt out")
		default:
			return invalidField(key, "it cannot be changed here", "send it as it was read, or leave it out")
		}
		seen[key] = true
	}
	return nil
}
