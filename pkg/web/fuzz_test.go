package web

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"gitrig/pkg/environment"
)

func FuzzParsePatch(f *testing.F) {
	f.Add("diff --git a/x b/y\nrename to y\n--- a/x\n+++ b/y\n@@ -1 +1 @@\n--- old\n+++ new\n")
	f.Fuzz(func(t *testing.T, patch string) {
		added := 0
		for _, file := range parsePatch(patch) {
			added += file.Added
			if file.Added+file.Removed > len(file.Lines) {
				t.Errorf("%q counts lines that it does not show", patch)
			}
		}
		if added > strings.Count(patch, "\n+") {
			t.Errorf("%q has %d added lines", patch, added)
		}
	})
}

// A body that is taken has each of its keys either in the patch, or as it was served.
func FuzzDecodeFields(f *testing.F) {
	f.Add(`{"name": "Web", "projects": null, "id": "mine", "allowedHosts": ["a"]}`)
	f.Fuzz(func(t *testing.T, body string) {
		var patch environment.Patch
		if decodeFields([]byte(body), &patch, map[string]string{"id": "mine"}) != nil {
			return
		}
		var sent map[string]json.RawMessage
		if err := json.Unmarshal([]byte(body), &sent); err != nil {
			t.Fatalf("%q was taken: %v", body, err)
		}
		for field, value := range reflect.ValueOf(patch).Fields() {
			key := field.Tag.Get("json")
			if _, given := sent[key]; given != value.FieldByName("Given").Bool() {
				t.Errorf("%q: %s is dropped or made up", body, key)
			}
			delete(sent, key)
		}
		for key, raw := range sent {
			if id := ""; key != "id" || json.Unmarshal(raw, &id) != nil || id != "mine" {
				t.Errorf("%q: %s is dropped", body, key)
			}
		}
	})
}
