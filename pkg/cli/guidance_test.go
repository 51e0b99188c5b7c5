package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"gitrig"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

// resolveLine finds the command that a line of guidance names, and holds the line to its flags and arguments.
func resolveLine(line string) (*cobra.Command, error) {
	words, err := shellquote.Split(line)
	if err != nil {
		return nil, err
	}
	root := newRoot(&app{})
	if words[0] == rig.OpenRigCommand {
		root = newOpenRigRoot(&app{})
	}
	cmd, rest, err := root.Find(words[1:])
	switch {
	case err != nil || len(rest) == 0:
		return cmd, err
	case cmd.HasSubCommands() && cmd.Args == nil || cmd.DisableFlagParsing:
		return cmd, fmt.Errorf("%s has no verb %s", cmd.CommandPath(), rest[0])
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return cmd, err
	}
	return cmd, errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestGuidanceNamesOnlyWhatExists(t *testing.T) {
	bridge, err := os.ReadFile("../newrig/bridge.md")
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string][]byte{rig.BridgeFile: bridge}
	for _, pattern := range []string{"CULTURE.md", "agents/*/guidance/*.md", "skills/*/SKILL.md"} {
		names, _ := fs.Glob(gitrig.Template(), pattern)
		for _, name := range names {
			pages[name], _ = fs.ReadFile(gitrig.Template(), name)
		}
	}
	code := regexp.MustCompile("(?s)```sh\n(.*?)```|`([^`]+)`")
	checked := 0
	for name, page := range pages {
		var named []*cobra.Command
		for _, match := range code.FindAllStringSubmatch(string(page), -1) {
			line := strings.TrimSpace(match[1] + match[2])
			switch first, _, _ := strings.Cut(line, " "); {
			case first == "gitrig" || first == rig.OpenRigCommand:
				cmd, err := resolveLine(line)
				if checked++; err != nil {
					t.Errorf("%s: `%s`: %v", name, line, err)
					continue
				}
				named = append(named, cmd)
			case strings.HasPrefix(first, "--"):
				if !slices.ContainsFunc(named, func(cmd *cobra.Command) bool { return cmd.Flag(first[2:]) != nil }) {
					t.Errorf("%s: no command above it has the flag %s", name, first)
				}
			case strings.HasPrefix(first, "$GITRIG_LIVE/"):
				if _, err := fs.Stat(gitrig.Template(), path.Clean(strings.TrimPrefix(first, "$GITRIG_LIVE/"))); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
	if checked < 40 {
		t.Errorf("only %d commands were found in the guidance", checked)
	}
	for _, wrong := range []string{"gitrig ticket finish ID", "gitrig ticket submit ID --now", "gitrig ticket reject ID", "gitrig nap", "rig queue sort"} {
		if _, err := resolveLine(wrong); err == nil {
			t.Errorf("`%s` passes the check", wrong)
		}
	}
}

func TestEachSeatHasTheSkillsThatItsGuidanceNames(t *testing.T) {
	r, err := rig.Load("../..")
	if err != nil {
		t.Fatal(err)
	}
	mention := regexp.MustCompile(`([a-z]+(?:-[a-z]+)+) skill`)
	for _, seat := range append(r.Seats, rig.Seat{Name: "some-other", Type: rig.Other, Provider: rig.Claude}) {
		brief, err := r.Brief(seat)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range mention.FindAllStringSubmatch(brief.Guidance, -1) {
			if !slices.ContainsFunc(brief.Skills, func(s provider.Skill) bool { return s.Name == match[1] }) {
				t.Errorf("%s is told to use %s, and does not have it", seat.Name, match[1])
			}
		}
		// Every turn of every seat pays for this text.
		if words := len(strings.Fields(brief.Guidance)); words > 900 {
			t.Errorf("%s has %d words of guidance", seat.Name, words)
		}
	}
}
