package environment

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/files"
)

var noon = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

func patch(t *testing.T, body string) Patch {
	t.Helper()
	var p Patch
	if err := json.Unmarshal([]byte(body), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestOmittedStaysAndNullClears(t *testing.T) {
	full := map[string]any{"name": "Web", "slug": "site", "description": "d", "pipPackages": []string{"a"}, "npmPackages": []string{"b"},
		"networkingMode": "limited", "allowedHosts": []string{"example.org"}, "allowedLocal": []string{"127.0.0.1:1"},
		"allowPackageManagers": false, "status": "published", "availableInAllProjects": false, "projects": []string{"shop"}}
	if fields := reflect.TypeFor[Patch]().NumField(); fields != len(full) {
		t.Fatalf("a patch has %d fields, and this test gives %d", fields, len(full))
	}
	body, _ := json.Marshal(full)
	e, err := New("ann", patch(t, string(body)), noon)
	if err != nil {
		t.Fatal(err)
	}
	if same, err := e.Apply(Patch{}, noon.Add(time.Hour)); err != nil || !reflect.DeepEqual(same, e) {
		t.Errorf("an empty patch gave %+v, %v", same, err)
	}
	for key := range full {
		next, err := e.Apply(patch(t, fmt.Sprintf(`{%q: null}`, key)), noon.Add(time.Hour))
		want := []string{key}
		switch key {
		case "name":
			if problems := ProblemsOf(err); len(problems) != 1 || problems[0].Field != "name" {
				t.Errorf("clearing the name gave %v", err)
			}
			continue
		case "networkingMode":
			want = append(want, "allowedHosts")
		}
		if got := e.Changed(next); err != nil || !slices.Equal(got, want) || !next.UpdatedAt.After(e.UpdatedAt) {
			t.Errorf("clearing %s changed %v, %v", key, got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	numbered := func(n int, form string) []string {
		entries := make([]string, n)
		for i := range entries {
			entries[i] = fmt.Sprintf(form, i)
		}
		return entries
	}
	for field, at := range map[string]func(over int) Patch{
		"name":        func(over int) Patch { return Patch{Name: Set(strings.Repeat("é", MaxName+over))} },
		"slug":        func(over int) Patch { return Patch{Name: Set("a"), Slug: Set(strings.Repeat("a", MaxSlug+over))} },
		"pipPackages": func(over int) Patch { return Patch{Name: Set("a"), PipPackages: Set(numbered(MaxSpecs+over, "p%d"))} },
		"allowedHosts": func(over int) Patch {
			return Patch{Name: Set("a"), AllowedHosts: Set(numbered(MaxHosts+over, "h%d.org"))}
		},
	} {
		if _, err := New("ann", at(0), noon); err != nil {
			t.Errorf("%s at its limit: %v", field, err)
		}
		if _, err := New("ann", at(1), noon); len(ProblemsOf(err)) != 1 || ProblemsOf(err)[0].Field != field {
			t.Errorf("%s past its limit: %v", field, err)
		}
	}
}

func TestListsAreTidied(t *testing.T) {
	e, err := New("ann", Patch{Name: Set("Café  Tools!"), PipPackages: Set([]string{" b >= 1,<2 \r\n\r\na", "b>=1,<2", ""})}, noon)
	if err != nil || e.Slug != "cafe-tools" || !slices.Equal(e.PipPackages, []string{"b>=1,<2", "a"}) {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestAFileReadsBackAsWritten(t *testing.T) {
	dir := t.TempDir()
	pieces := rapid.SampledFrom([]string{"a", "null", "no", "1e3", " ", "\n", "\t", ": ", "#", "- ", "'", `"`, `\`, "<<", "*", "é", "\u2028", "\u00a0", "😀"})
	words := rapid.Map(rapid.SliceOfN(pieces, 0, 8), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		e, err := New("ann", Patch{
			Name: Set("n" + strings.NewReplacer("\n", "", "\t", "").Replace(words.Draw(t, "name"))), Description: Set(words.Draw(t, "description")),
			NpmPackages: Set([]string{"@a/b@*", "null", "1e3"}), NetworkingMode: Set(Limited), AllowedHosts: Set([]string{"*.example.org"}),
			AllowedLocal: Set([]string{"[::1]:80"}), AllowPackageManagers: Set(rapid.Bool().Draw(t, "flag")),
		}, noon)
		if err != nil {
			t.Fatal(err)
		}
		data, err := e.Encode()
		if err == nil {
			err = files.Write(filepath.Join(dir, e.Path()), data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		if back, err := Load(dir, "ann", e.Slug); err != nil || !reflect.DeepEqual(back, e) {
			t.Fatalf("%s\nread back as %+v, %v", data, back, err)
		}
	})
}
