package question

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gitrig/pkg/fault"
)

// The limits of a question, which someone has to read whole.
const (
	MaxText    = 16 << 10 // bytes in the text, and also in the evidence
	MaxCommand = 4 << 10
	MaxOption  = 500
	MaxOptions = 9
)

// Draft is what someone writes to ask a question.
type Draft struct {
	Text      string   `json:"text"`
	Evidence  string   `json:"evidence"`
	Options   []string `json:"options,omitempty"`
	Recommend string   `json:"recommend,omitempty"`
	// Command is a shell command for the operator to run. It is kept byte for byte.
	Command string `json:"command,omitempty"`
}

// Clean returns the draft in its stored form, or an error that lists all that is wrong with it.
func (d Draft) Clean() (Draft, error) {
	var wrong []string
	check := func(ok bool, format string, args ...any) {
		if !ok {
			wrong = append(wrong, fmt.Sprintf(format, args...))
		}
	}
	fits := func(flag, value string, limit int) {
		check(len(value) <= limit, "%s is over the limit of %d bytes: shorten it, and put the detail in a note", flag, limit)
		check(utf8.ValidString(value) && !strings.ContainsRune(value, 0), "%s is not UTF-8 text", flag)
	}
	d.Text, d.Evidence, d.Recommend = strings.TrimSpace(d.Text), strings.TrimSpace(d.Evidence), strings.TrimSpace(d.Recommend)
	check(d.Text != "", "--text is missing: say what the operator must decide or do")
	check(d.Evidence != "", "--evidence is missing: give the facts that you checked, and where")
	check(d.Command == "" || strings.TrimSpace(d.Command) != "", "--command is blank: give the command or leave the flag out")
	fits("--text", d.Text, MaxText)
	fits("--evidence", d.Evidence, MaxText)
	fits("--command", d.Command, MaxCommand)
	fits("--recommend", d.Recommend, MaxOption)

	check(len(d.Options) <= MaxOptions, "there are %d options: give at most %d", len(d.Options), MaxOptions)
	given := d.Options[:min(len(d.Options), MaxOptions)]
	d.Options = nil
	for _, option := range given {
		option = strings.TrimSpace(option)
		check(option != "", "an --option is empty")
		check(d.option(option) < 0, "--option %q is given twice", option)
		fits("an --option", option, MaxOption)
		d.Options = append(d.Options, option)
	}
	if i := d.option(d.Recommend); i >= 0 {
		d.Recommend = d.Options[i]
	} else {
		check(d.Recommend == "" || len(d.Options) == 0, "--recommend %q is not one of the options: repeat one of %q", d.Recommend, d.Options)
	}
	if len(wrong) > 0 {
		return d, fault.Invalid.Errorf("the question was not asked:\n  %s", strings.Join(wrong, "\n  "))
	}
	return d, nil
}

func (d Draft) option(text string) int {
	return slices.IndexFunc(d.Options, func(option string) bool { return strings.EqualFold(option, text) })
}

// Digest names the draft's exact content.
func (d Draft) Digest() string {
	return Fingerprint(append([]string{d.Text, d.Evidence, d.Recommend, d.Command}, d.Options...)...)
}

// Fingerprint returns a short name that differs for any two lists of texts.
func Fingerprint(texts ...string) string {
	var joined []byte
	for _, text := range texts {
		joined = append(append(strconv.AppendInt(joined, int64(len(text)), 10), ':'), text...)
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(joined))
}

// String writes the whole draft as plain text.
func (d Draft) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\nEvidence: %s", d.Text, d.Evidence)
	for i, option := range d.Options {
		fmt.Fprintf(&b, "\nOption %d: %s", i+1, option)
	}
	if d.Recommend != "" {
		fmt.Fprintf(&b, "\nRecommended: %s", d.Recommend)
	}
	if d.Command != "" {
		fmt.Fprintf(&b, "\nCommand for the operator: %s", Reveal(d.Command))
	}
	return b.String()
}
