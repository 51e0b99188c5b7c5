package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gitrig/testscripts/harness"
)

func source(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(harness.Source(), path))
	if err != nil {
		t.Error(err)
	}
	return string(content)
}

func anchors(page string) (found []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		found = append(found, strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	paths := []string{"CHANGELOG.md"}
	for _, page := range pages(t) {
		paths = append(paths, pathOf(page))
	}
	for _, path := range paths {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(source(t, path), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if content := source(t, target); content == "" || link[2] != "" && !slices.Contains(anchors(content), link[2]) {
				t.Errorf("%s has a broken link: %s", path, link[0])
			}
		}
	}
}

// The project has no public address, so the README can name none.
func TestReadmeListsEveryPageAndNoAddress(t *testing.T) {
	readme := source(t, pathOf("README"))
	for _, page := range pages(t)[1:] {
		if !strings.Contains(readme, "]("+pathOf(page)+")") {
			t.Errorf("the README's table lacks %s", pathOf(page))
		}
	}
	if address := regexp.MustCompile(`\w+://\S+|go install \S+`).FindString(readme); address != "" {
		t.Errorf("the README names %s", address)
	}
}
