package rig

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The functions here edit a YAML tree by copying: a node that aliases share is never changed under them.
// Each returns the node that it was given when there is nothing to change.

func mapping(pairs ...string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, word := range pairs {
		n.Content = append(n.Content, scalar(word))
	}
	return n
}

func valueOf(m *yaml.Node, key string) *yaml.Node {
	for _, e := range entries(resolved(m)) {
		if strings.EqualFold(e.key.Value, key) {
			return e.value
		}
	}
	return nil
}

func textOf(m *yaml.Node, key string) string {
	if value := resolved(valueOf(m, key)); value != nil && !isNull(value) {
		return value.Value
	}
	return ""
}

func itemsOf(m *yaml.Node, key string) []*yaml.Node {
	if list := resolved(valueOf(m, key)); list != nil {
		return slices.Clone(list.Content)
	}
	return nil
}

// editable returns a copy of n that no alias refers to.
func editable(n *yaml.Node, kind yaml.Kind) *yaml.Node {
	if n == nil || resolved(n).Kind != kind {
		return &yaml.Node{Kind: kind}
	}
	own := *resolved(n)
	own.Anchor, own.Content = "", slices.Clone(own.Content)
	if kind != yaml.ScalarNode && len(own.Content) == 0 {
		own.Style = 0
	}
	return &own
}

func with(m *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	if valueOf(m, key) == value {
		return m
	}
	own := editable(m, yaml.MappingNode)
	for i := 0; i < len(own.Content); i += 2 {
		if strings.EqualFold(own.Content[i].Value, key) {
			own.Content[i+1] = value
			return own
		}
	}
	own.Content = append(own.Content, scalar(key), value)
	return own
}

// withText sets a key, or removes it when the text is empty.
func withText(m *yaml.Node, key, text string) *yaml.Node {
	switch {
	case textOf(m, key) == text:
		return m
	case text == "":
		// The key may come from a merge, so the merge is written out.
		own := editable(m, yaml.MappingNode)
		own.Content = nil
		for _, e := range entries(resolved(m)) {
			if !strings.EqualFold(e.key.Value, key) {
				own.Content = append(own.Content, e.key, e.value)
			}
		}
		return own
	}
	value := editable(valueOf(m, key), yaml.ScalarNode)
	value.Tag, value.Value = "!!str", text
	return with(m, key, value)
}

func withItems(m *yaml.Node, key string, items []*yaml.Node) *yaml.Node {
	if slices.Equal(itemsOf(m, key), items) {
		return m
	}
	list := editable(valueOf(m, key), yaml.SequenceNode)
	list.Content = items
	return with(m, key, list)
}

func withEach(m *yaml.Node, key string, edit func(item *yaml.Node) *yaml.Node) *yaml.Node {
	if list := resolved(valueOf(m, key)); list == nil || list.Kind != yaml.SequenceNode {
		return m
	}
	items := itemsOf(m, key)
	for i, item := range items {
		items[i] = edit(item)
	}
	return withItems(m, key, items)
}

// rewrite applies an edit to a YAML file, and keeps its comments, anchors, order and blank lines.
// An edit that changes nothing returns the file byte for byte.
func rewrite(file string, saved []byte, edit func(root *yaml.Node) *yaml.Node) ([]byte, error) {
	top, problem := parse(file, saved)
	if problem != nil {
		return nil, Faults{*problem}.Err()
	}
	root := edit(top.Content[0])
	if root == top.Content[0] {
		return saved, nil
	}
	source, _, _ := plainText(saved)
	p := printer{source: strings.Split(string(source), "\n"), defined: map[string]*yaml.Node{}}
	top.Content[0] = p.prepare(root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(top); err != nil {
		return nil, err
	}
	var kept bytes.Buffer
	for line := range bytes.Lines(out.Bytes()) {
		if string(bytes.TrimSpace(line)) != blankMark {
			kept.Write(line)
		} else if !bytes.HasSuffix(kept.Bytes(), []byte("\n\n")) && kept.Len() > 0 {
			kept.WriteByte('\n')
		}
	}
	return kept.Bytes(), nil
}

// blankMark carries a blank line through the encoder, which keeps only comments.
const blankMark = "#gitrig:blank-line"

// printer readies an edited tree for the encoder.
type printer struct {
	source  []string
	defined map[string]*yaml.Node // the anchors so far
	line    int                   // the last line of the source that was looked at
	flow    int                   // how many flow collections are open
}

func (p *printer) prepare(n *yaml.Node) *yaml.Node {
	// Where an edit took an anchor away, its value moves to the first alias.
	if n.Kind == yaml.AliasNode && p.defined[n.Value] != n.Alias {
		n = n.Alias
	}
	if n.Anchor != "" {
		p.defined[n.Anchor] = n
	}
	own := *n
	if own.Tag == "!!merge" {
		own.Tag = ""
	}
	// The encoder adds line breaks to some folded text.
	if own.Style&yaml.FoldedStyle != 0 {
		own.Style = yaml.LiteralStyle
	}
	if own.Style&yaml.FlowStyle != 0 {
		p.flow++
		defer func() { p.flow-- }()
	}
	own.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		startsLine := p.flow == 0 && (n.Kind == yaml.SequenceNode || i%2 == 0)
		spaced := startsLine && p.followsBlank(child)
		if own.Content[i] = p.prepare(child); spaced {
			own.Content[i].HeadComment = strings.TrimSpace(blankMark + "\n" + own.Content[i].HeadComment)
		}
	}
	return &own
}

func (p *printer) followsBlank(n *yaml.Node) bool {
	if n.Line <= p.line {
		return false
	}
	p.line = n.Line
	above := n.Line - 2
	for above >= 0 && strings.HasPrefix(strings.TrimSpace(p.source[above]), "#") {
		above--
	}
	return above >= 0 && strings.TrimSpace(p.source[above]) == ""
}

// NameSpec sets the name in the content of rig.yaml.
func NameSpec(saved []byte, name string) ([]byte, error) {
	return rewrite(SpecFile, saved, func(root *yaml.Node) *yaml.Node { return withText(root, "name", name) })
}

// AddProject adds a project to the content of gitrig.yaml.
func AddProject(saved []byte, name string, p Project) ([]byte, error) {
	return rewrite(SettingsFile, saved, func(root *yaml.Node) *yaml.Node {
		project := mapping()
		for _, pair := range [][2]string{{"repo", p.Repo}, {"branch", p.Branch}, {"setup", p.Setup}, {"gate", p.Gate}} {
			project = withText(project, pair[0], pair[1])
		}
		return with(root, "projects", with(valueOf(root, "projects"), name, project))
	})
}
