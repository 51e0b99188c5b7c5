package web

import (
	"bytes"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gitrig/pkg/journal"
)

func TestEachEventHasItsOwnLabelAndIcon(t *testing.T) {
	sprite, err := assets.ReadFile("templates/shared/icons.html")
	if err != nil {
		t.Fatal(err)
	}
	taken := map[string]journal.Kind{}
	for kind, e := range events {
		for _, look := range []string{e.Label, e.Icon + "+" + e.Mark} {
			if other, shared := taken[look]; shared {
				t.Errorf("%s and %s are both %s", kind, other, look)
			}
			taken[look] = kind
		}
		for _, name := range []string{e.Icon, e.Mark} {
			if !strings.Contains(string(sprite), `id="i-`+name+`"`) {
				t.Errorf("%s: there is no icon %s", kind, name)
			}
		}
	}
	if got := eventOf("deploy.rolled-back").Label; got != "Deploy rolled back" {
		t.Errorf("an unknown kind is labelled %q", got)
	}
}

func TestEachKindOfJournalEntryIsAnEvent(t *testing.T) {
	declared := regexp.MustCompile(`\w+ +journal\.Kind += "([^"]+)"`)
	sources, _ := filepath.Glob("../*/*.go")
	found := 0
	for _, file := range sources {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if filepath.Base(filepath.Dir(file)) == "journal" {
			source = bytes.ReplaceAll(source, []byte(" Kind "), []byte(" journal.Kind "))
		}
		for _, match := range declared.FindAllSubmatch(source, -1) {
			if _, known := events[journal.Kind(match[1])]; !known {
				t.Errorf("%s declares %s: give it a label and an icon in events.go", file, match[1])
			}
			found++
		}
	}
	if found != len(events) {
		t.Errorf("%d kinds are declared, and %d have an event", found, len(events))
	}
}

func TestTextNeverBecomesMarkup(t *testing.T) {
	tags := regexp.MustCompile(`<[^>]*>`)
	allowed := regexp.MustCompile(`^</?(p|em|strong|code|pre|ul|ol|li|blockquote|hr|br|h\d|a|img)( (href|src|alt|title|class|start)="[^"]*")*>$`)
	pieces := rapid.SampledFrom([]string{"<script>", "</p>", "<a onclick=x>", "`", "```", "*", "[a](", "![a](", "javascript:x", "JaVaScript&#58;x", "<javascript:x>", ")", `"`, " ", "\n", "> ", "<!--", "&", "# "})
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		for _, tag := range tags.FindAllString(string(markdown(source)+prose(source)), -1) {
			if !allowed.MatchString(tag) || strings.Contains(strings.ToLower(html.UnescapeString(tag)), `href="javascript:`) {
				t.Fatalf("%q gives %s", source, tag)
			}
		}
	})
	for _, source := range []string{"<javascript:x>", "[a](JaVaScript&#58;x)", "[a](javascript:x)"} {
		if shown := strings.ToLower(string(markdown(source))); strings.Contains(shown, `href="javascript`) {
			t.Errorf("%q gives %s", source, shown)
		}
	}
}

func TestAFileKeepsItsNameInADiff(t *testing.T) {
	for _, header := range []string{"a/lib/é b.txt b/lib/é b.txt", "lib/é b.txt lib/é b.txt", "a/x b/lib/é b.txt\nrename to lib/é b.txt"} {
		if got := parsePatch("diff --git " + header + "\n")[0].Name; got != "lib/é b.txt" {
			t.Errorf("%q names %q", header, got)
		}
	}
}
