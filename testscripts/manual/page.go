// Package manual takes the examples out of the README and the pages under docs/, so that scripts run them as they are written.
//
// A script names an example by its page and by a piece of its text that no other block of that page has:
//
//	example run   PAGE TEXT [OLD NEW]...        run the block with sh -e
//	example line  PAGE TEXT [OLD NEW]...        run one command of a block
//	example save  PAGE TEXT FILE [OLD NEW]...   write the block to a file
//	example shown PAGE TEXT [OLD NEW]...        require its lines in the last output
//
// PAGE is README or a name under docs/. The blocks of the page "commands" are the examples in the commands' help, and TEXT may
// be a command's name there. Each OLD is replaced by its NEW, and a placeholder such as ID or k3f9xq by the script's variable of
// that name. A block that begins with "$ " is a transcript: its first line is run, and the others must be shown.
//
// Every block must be used by some script, except drawings, which are known by their box-drawing lines.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"gitrig/testscripts/harness"
)

// reference is the page that is written from the commands' help.
const reference = "commands"

// example is a block of a page, or one command of a block.
type example struct {
	line int
	text string
	// command is the one in whose help it stands, if any.
	command string
}

func pathOf(page string) string {
	if page == "README" {
		return "README.md"
	}
	return filepath.Join("docs", page+".md")
}

func read(page string) ([]example, error) {
	source, err := os.ReadFile(filepath.Join(harness.Source(), pathOf(page)))
	if err != nil {
		return nil, err
	}
	return blocks(source, page == reference)
}

// blocks returns the fenced and the indented code of a page.
func blocks(source []byte, isReference bool) (found []example, err error) {
	heading := ""
	err = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		kind := node.Kind()
		if kind == ast.KindHeading {
			heading = string(node.Lines().Value(source))
		}
		if !entering || kind != ast.KindCodeBlock && kind != ast.KindFencedCodeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		block := example{line: 1 + strings.Count(string(source[:node.Lines().At(0).Start]), "\n"), text: string(node.Lines().Value(source))}
		if isReference {
			help, after, _ := strings.Cut(block.text, "\nExample:\n")
			block = example{line: block.line + strings.Count(help, "\n") + 2, text: after, command: commandIn(heading)}
		}
		if block.text != "" && !strings.Contains(block.text, "──") {
			found = append(found, block)
		}
		return ast.WalkContinue, nil
	})
	return found, err
}

// commandIn turns the heading "`gitrig ticket new TITLE`" into "ticket new".
func commandIn(heading string) string {
	words := strings.Fields(strings.TrimPrefix(strings.Trim(heading, "`"), "gitrig"))
	if i := slices.IndexFunc(words, func(word string) bool { return word[0] < 'a' || word[0] > 'z' || strings.Contains(word, "|") }); i >= 0 {
		words = words[:i]
	}
	return strings.Join(words, " ")
}

// commands splits blocks into their lines, each with its continuations and without its comment.
func commands(blocks ...example) (found []example) {
	for _, block := range blocks {
		continued := false
		for i, line := range strings.Split(block.text, "\n") {
			line, _, _ = strings.Cut(strings.TrimSpace(line), "  #")
			switch line = strings.TrimSpace(line); {
			case continued:
				found[len(found)-1].text += "\n" + line
			case line != "":
				found = append(found, example{line: block.line + i, text: line})
			}
			continued = strings.HasSuffix(line, `\`)
		}
	}
	return found
}

// find returns the one block of a page, or the one command, that a piece of text names. A whole match beats a part.
func find(page, piece string, oneCommand bool) (example, error) {
	candidates, err := read(page)
	if err != nil {
		return example{}, err
	}
	if oneCommand {
		candidates = commands(candidates...)
	}
	if i := slices.IndexFunc(candidates, func(e example) bool { return e.command == piece || strings.TrimSpace(e.text) == piece }); i >= 0 {
		return candidates[i], nil
	}
	candidates = slices.DeleteFunc(candidates, func(e example) bool { return !strings.Contains(e.text, piece) })
	if len(candidates) == 0 {
		return example{}, fmt.Errorf("no example in %s has %q: name it by a piece of its new text, or stop using it if it is gone", pathOf(page), piece)
	}
	if i := slices.IndexFunc(candidates, func(e example) bool { return e.text != candidates[0].text }); i >= 0 {
		return example{}, fmt.Errorf("the examples at %s:%d and :%d both have %q: give a piece that only one has", pathOf(page), candidates[0].line, candidates[i].line, piece)
	}
	return candidates[0], nil
}

// Example returns a block to a test that is written in Go. Give it literal strings, so that the block counts as used.
func Example(page, piece string) (string, error) {
	block, err := find(page, piece, false)
	return block.text, err
}
