package rig

import (
	"cmp"
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"gitrig/pkg/text"
)

// assign stores the value at this place in v, and records a fault for each part that does not fit.
func (p Place) assign(v reflect.Value) {
	if !p.Present() {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		p.assignTime(target)
	case *time.Duration:
		var err error
		if *target, err = text.ParseDuration(p.node.Value); err != nil {
			p.mismatch(text.DurationForm)
		}
	case Choice:
		p.assignChoice(v, target.Choices())
	case json.Unmarshaler:
		data, err := json.Marshal(p.plain())
		if err == nil {
			err = target.UnmarshalJSON(data)
		}
		if err != nil {
			p.misreadf("%v", err)
		}
	case encoding.TextUnmarshaler:
		if p.node.Kind != yaml.ScalarNode {
			p.mismatch("text")
		} else if err := target.UnmarshalText([]byte(p.node.Value)); err != nil {
			p.misreadf("%v", err)
		}
	default:
		p.assignKind(v)
	}
}

func (p Place) assignKind(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		p.assign(v.Elem())
	case reflect.Interface:
		if value := p.plain(); value != nil {
			v.Set(reflect.ValueOf(value))
		}
	case reflect.Struct:
		p.assignStruct(v)
	case reflect.Map:
		p.assignMap(v)
	case reflect.Slice:
		if p.node.Kind != yaml.SequenceNode {
			p.mismatch(`a list such as ["one", "two"]`)
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), len(p.node.Content), len(p.node.Content)))
		for i := range p.node.Content {
			p.item(i).assign(v.Index(i))
		}
	case reflect.String:
		if p.node.Kind != yaml.ScalarNode {
			p.mismatch("text, in quotes if it starts with a bracket")
			return
		}
		v.SetString(p.node.Value)
	case reflect.Bool:
		switch strings.ToLower(strings.TrimSpace(p.node.Value)) {
		case "true", "yes", "on":
			v.SetBool(true)
		case "false", "no", "off":
			v.SetBool(false)
		default:
			p.mismatch("true or false")
		}
	default:
		p.assignNumber(v)
	}
}

// assignTime takes the spellings of ISO 8601 that programs print, besides YAML's own.
func (p Place) assignTime(target *time.Time) {
	if p.node.Decode(target) == nil {
		return
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if parsed, err := time.Parse(layout, strings.Replace(strings.TrimSpace(p.node.Value), " ", "T", 1)); err == nil {
			*target = parsed
			return
		}
	}
	p.mismatch("a time such as 2026-01-31T09:00:00Z")
}

// assignNumber reads decimals only, so that 010 is ten.
func (p Place) assignNumber(v reflect.Value) {
	digits := strings.ReplaceAll(strings.TrimSpace(p.node.Value), "_", "")
	n, err := strconv.ParseFloat(digits, 64)
	whole := err == nil && n == math.Trunc(n) && math.Abs(n) < 1<<53
	switch {
	case v.CanFloat() && err == nil && !math.IsNaN(n) && !math.IsInf(n, 0):
		v.SetFloat(n)
	case v.CanFloat():
		p.mismatch("a number such as 2.5")
	case v.CanInt() && whole && !v.OverflowInt(int64(n)):
		v.SetInt(int64(n))
	case v.CanUint() && whole && n >= 0 && !v.OverflowUint(uint64(n)):
		v.SetUint(uint64(n))
	default:
		p.mismatch("a whole number")
	}
}

func (p Place) assignChoice(v reflect.Value, choices []string) {
	if i := indexFold(choices, strings.TrimSpace(p.node.Value)); i >= 0 {
		v.SetString(choices[i])
	} else {
		p.mismatch("one of " + strings.Join(choices, ", "))
	}
}

func (p Place) assignMap(v reflect.Value) {
	if p.node.Kind != yaml.MappingNode {
		p.mismatch("keys with values")
		return
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	lines := map[string]int{}
	for _, e := range entries(p.node) {
		if at := p.under(e); at.isFirst(lines, e.key.Value) {
			value := reflect.New(v.Type().Elem()).Elem()
			at.assign(value)
			v.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(v.Type().Key()), value)
		}
	}
}

func (p Place) assignStruct(v reflect.Value) {
	known := fieldsOf(v.Type())
	if p.node.Kind != yaml.MappingNode {
		p.mismatch("keys with values (" + strings.Join(known.keys, ", ") + ")")
		return
	}
	lines := map[string]int{}
	for _, e := range entries(p.node) {
		at := p.under(e)
		switch i := indexFold(known.keys, e.key.Value); {
		case i < 0 && p.doc.foreign:
			at.noteIgnored(e.key.Value)
		case i < 0:
			at.Faultf("unknown key: use one of %s", strings.Join(known.keys, ", "))
		case at.isFirst(lines, known.keys[i]):
			at.assign(v.FieldByIndex(known.index[i]))
		}
	}
}

func (p Place) isFirst(lines map[string]int, key string) bool {
	if line, repeated := lines[key]; repeated {
		p.Faultf("already given on line %d: keep one", line)
		return false
	}
	lines[key] = p.line
	return true
}

func (p Place) mismatch(want string) {
	switch p.node.Kind {
	case yaml.SequenceNode:
		p.misreadf("found a list: write %s", want)
	case yaml.MappingNode:
		p.misreadf("found keys with values: write %s", want)
	default:
		p.misreadf("found %q: write %s", text.Clip(p.node.Value, 60), want)
	}
}

// plain returns the value as maps, slices and scalars.
func (p Place) plain() any {
	var value any
	if err := p.node.Decode(&value); err != nil {
		p.misreadf("%v", err)
	}
	return value
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// fields lists the keys of a struct type, and where each is stored.
type fields struct {
	keys  []string
	index [][]int
}

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) fields {
	if known, ok := fieldsByType.Load(t); ok {
		return known.(fields)
	}
	var known fields
	for i := range t.NumField() {
		field := t.Field(i)
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && key == "" && field.Type.Kind() == reflect.Struct:
			inner := fieldsOf(field.Type)
			known.keys = append(known.keys, inner.keys...)
			for _, index := range inner.index {
				known.index = append(known.index, append([]int{i}, index...))
			}
		case field.IsExported() && key != "-":
			known.keys = append(known.keys, cmp.Or(key, strings.ToLower(field.Name)))
			known.index = append(known.index, field.Index)
		}
	}
	fieldsByType.Store(t, known)
	return known
}
