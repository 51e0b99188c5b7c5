package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"gitrig/pkg/text"
)

// parse turns a saved file into a document node that has exactly one child.
func parse(file string, saved []byte) (*yaml.Node, *Fault) {
	data, line, err := plainText(saved)
	var top *yaml.Node
	switch {
	case err != nil:
	case strings.EqualFold(path.Ext(file), ".json") || json.Valid(data):
		top, line, err = parseJSON(data)
	default:
		top, line, err = parseYAML(data)
	}
	if err == nil {
		line, err = measure(top.Content[0], 0, new(maxValues))
	}
	if err != nil {
		return nil, &Fault{File: file, Line: line, Text: err.Error()}
	}
	return top, nil
}

// plainText returns a saved file as UTF-8 with Unix line ends, or the line at which it is not text.
func plainText(saved []byte) (data []byte, line int, err error) {
	if len(saved) > MaxFileBytes {
		return nil, 0, errTooLarge
	}
	if data, err = text.Decode(saved); err != nil {
		return nil, 0, err
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	for row := range bytes.Lines(data) {
		if line++; !utf8.Valid(row) || bytes.IndexByte(row, 0) >= 0 {
			return nil, line, errors.New("this is not UTF-8 text: save the file as UTF-8")
		}
	}
	return data, 0, nil
}

func parseYAML(data []byte) (*yaml.Node, int, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	top := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}}}
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF):
			return top, 0, nil
		case err != nil:
			// The library gives the line only in its message.
			var line int
			cause := strings.TrimPrefix(err.Error(), "yaml: ")
			if _, err := fmt.Sscanf(cause, "line %d:", &line); err == nil {
				_, cause, _ = strings.Cut(cause, ": ")
			}
			remedy := remedyFor(data, "quote a value that holds a colon or starts with a sign, and check the indentation")
			if at := bytes.Index(data, []byte("\n\t")); at >= 0 {
				remedy = fmt.Sprintf("line %d is indented with a tab; use spaces", lineAt(data, at+1))
			}
			return nil, line, fmt.Errorf("this is not valid YAML (%s): %s", cause, remedy)
		case isNull(next.Content[0]):
		case !isNull(top.Content[0]):
			return nil, next.Line, errors.New("a second YAML document starts here: remove the `---` line")
		default:
			top = &next
		}
	}
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

const noBreakSpace = "\u00a0"

// remedyFor names what pasting has left in a file that does not parse, or else gives the usual advice.
func remedyFor(data []byte, usual string) string {
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")) {
		return "remove the ``` lines, which belong to the page that it was copied from"
	}
	if at := bytes.Index(data, []byte(noBreakSpace)); at >= 0 {
		return fmt.Sprintf("line %d has a no-break space, as pasted text often does; type an ordinary one", lineAt(data, at))
	}
	return usual
}

var errTooDeep = errors.New("values nest more than 64 deep, which is the limit")

// measure holds a tree to the limits with its aliases written out, so that no later walk needs a guard.
func measure(n *yaml.Node, depth int, budget *int) (int, error) {
	if *budget--; *budget < 0 {
		return n.Line, fmt.Errorf("the file holds more than %d values with its aliases written out, which is the limit", maxValues)
	}
	if depth > maxDepth {
		return n.Line, errTooDeep
	}
	if len(n.Content) > maxEntries && n.Kind == yaml.SequenceNode || len(n.Content) > 2*maxEntries {
		return n.Line, fmt.Errorf("more than %d entries start here, which is the limit", maxEntries)
	}
	for _, child := range resolved(n).Content {
		if line, err := measure(child, depth+1, budget); err != nil {
			return line, err
		}
	}
	return 0, nil
}

// parseJSON builds the same tree as parseYAML does, in a fraction of the time and by JSON's own rules.
func parseJSON(data []byte) (*yaml.Node, int, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, 0, errors.New("the file is empty: write it, or restore it with git")
	}
	if !json.Valid(data) {
		err := json.Unmarshal(data, new(json.RawMessage))
		line := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line = lineAt(data, int(max(syntax.Offset-1, 0)))
		}
		return nil, line, fmt.Errorf("this is not valid JSON (%w): %s", err, remedyFor(data, "use double quotes, no comments and no comma before a closing bracket"))
	}
	top := &yaml.Node{Kind: yaml.DocumentNode}
	open := []*yaml.Node{top}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for line, read := 1, int64(0); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return top, 0, nil
		} else if err != nil {
			return nil, line, err
		}
		line += bytes.Count(data[read:decoder.InputOffset()], []byte("\n"))
		read = decoder.InputOffset()
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node, parent := jsonNode(token), open[len(open)-1]
		node.Line, parent.Content = line, append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			if open = append(open, node); len(open) > maxDepth {
				return nil, line, errTooDeep
			}
		}
	}
}

func jsonNode(token json.Token) *yaml.Node {
	switch value := token.(type) {
	case string:
		return scalar(value)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	case json.Delim:
		if value == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	}
}

func scalar(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}
