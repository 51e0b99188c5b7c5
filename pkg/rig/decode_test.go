package rig

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"gitrig/pkg/files"
)

type sample struct {
	Text  string            `json:"text" yaml:"text"`
	Count int               `json:"count" yaml:"count"`
	Flag  bool              `json:"flag" yaml:"flag"`
	List  []string          `json:"list" yaml:"list"`
	Names map[string]string `json:"names" yaml:"names"`
	Every time.Duration     `json:"every,omitempty" yaml:"-"`
	Tier  Tier              `json:"tier,omitempty" yaml:"-"`
}

func TestDecodeReadsWhatTheLibrariesWrite(t *testing.T) {
	word := rapid.OneOf(rapid.StringMatching(`[ -~é世]{0,12}`), rapid.SampledFrom([]string{"true", "null", "010", "~", "a\nb", "1e3"}))
	rapid.Check(t, func(t *rapid.T) {
		want := sample{
			Text: word.Draw(t, "text"), Count: rapid.IntRange(-1e9, 1e9).Draw(t, "count"), Flag: rapid.Bool().Draw(t, "flag"),
			List: rapid.SliceOfN(word, 1, 3).Draw(t, "list"), Names: rapid.MapOfN(rapid.StringMatching(`[a-cA-C]{1,2}`), word, 1, 3).Draw(t, "names"),
		}
		asJSON, _ := files.JSON(want)
		asYAML, _ := yaml.Marshal(want)
		for file, data := range map[string][]byte{"a.json": asJSON, "a.yaml": asYAML} {
			for _, saved := range []string{string(data), "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")} {
				var got sample
				if faults := Decode(file, []byte(saved), &got).Faults; len(faults) > 0 || !reflect.DeepEqual(got, want) {
					t.Fatalf("%s gave %+v, %v", saved, got, faults)
				}
			}
		}
	})
}

func TestDecodeFaults(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for saved, want := range map[string]string{
		"text: a\ncount: 1.5":      `a.yaml:2: count: found "1.5": write a whole number`,
		"every: 15":                `a.yaml:1: every: found "15": write a duration`,
		"list:\n\t- a":             "line 2 is indented with a tab",
		"```yaml\ntext: a\n```":    "remove the ``` lines",
		"flag: maybe":              "write true or false",
		"tier: [light]":            "found a list: write one of light",
		"text: a\nTEXT: b":         "a.yaml:2: TEXT: already given on line 1",
		"list:\n  - a\n  - {b: c}": "a.yaml:3: list[1]: found keys with values",
		"text: a\n---\ntext: b":    "a.yaml:2: a second YAML document",
		"text: a\nlist: [caf\xe9]": "a.yaml:2: this is not UTF-8",
		"list: &loop [*loop]":      "nest more than 64 deep",
		strings.Repeat("[", 99) + strings.Repeat("]", 99): "nest more than 64 deep",
		strings.Repeat("#", MaxFileBytes+1):               "larger than 1 MiB",
		"list: [" + strings.Repeat("a, ", 5001) + "]":     "more than 5000 entries",
		bomb: "more than 200000 values",
	} {
		if faults := Decode("a.yaml", []byte(saved), new(sample)).Faults; len(faults) != 1 || !strings.Contains(faults.String(), want) {
			t.Errorf("%.40q gave %q, want %q", saved, faults, want)
		}
	}
}

func TestDecodeKeepsDefaultsAndSpellings(t *testing.T) {
	got := sample{Flag: true, List: []string{"default"}}
	doc := Decode("a.yaml", []byte("Text: 1.10\ncount: 010\nlist:\nevery: 2H\ntier: HEAVY\n"), &got)
	want := sample{Text: "1.10", Count: 10, Flag: true, List: []string{"default"}, Every: 2 * time.Hour, Tier: Heavy}
	if len(doc.Faults) > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, doc.Faults)
	}
}

func TestDecodeReadsTimesAsProgramsPrintThem(t *testing.T) {
	for _, typed := range []string{"2026-01-31T09:00:00Z", "2026-01-31 09:00:00Z", "2026-01-31T14:30:00+0530", `"2026-01-31 04:00:00-05:00"`} {
		var got struct{ At time.Time }
		if faults := Decode("a.yaml", []byte("at: "+typed), &got).Faults; len(faults) > 0 || !got.At.Equal(time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)) {
			t.Errorf("%s is read as %v (%v)", typed, got.At, faults)
		}
	}
}

func TestAPastedCommandIsRefused(t *testing.T) {
	var s Settings
	doc := Decode(SettingsFile, []byte("check: make\u00a0test\nprojects: {a: {repo: /a, gate: npm\u00a0test, setup: echo 'a\u00a0b'}}"), &s)
	if s.check(doc.At()); strings.Count(doc.Faults.String(), "no-break space") != 2 {
		t.Errorf("the faults are %q", doc.Faults)
	}
}
