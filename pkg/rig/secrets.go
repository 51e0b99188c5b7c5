package rig

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// VariableFiles lists the files that give variables to seats and gates.
var VariableFiles = []string{SeatsFile, SpecFile, SettingsFile}

// Secret is a variable that looks secret and whose value is written out in a file.
type Secret struct{ Name, Value string }

// WithoutSecrets returns the content of one of the VariableFiles with ${NAME} for the value of each secret, and those secrets.
func WithoutSecrets(file string, saved []byte) ([]byte, []Secret, error) {
	var found []Secret
	var edited yaml.Node
	content, err := rewrite(file, saved, func(root *yaml.Node) *yaml.Node {
		if found = takeSecrets(root, false, map[*yaml.Node]bool{}); len(found) == 0 {
			return root
		}
		edited = *root
		return &edited
	})
	if err != nil || len(found) == 0 || file != SeatsFile {
		return content, found, err
	}
	var table any
	if err := edited.Decode(&table); err != nil {
		return nil, found, err
	}
	content, err = json.MarshalIndent(table, "", "  ")
	return append(content, '\n'), found, err
}

// takeSecrets edits in place, so a value that an alias stands for also goes from where its anchor is.
func takeSecrets(n *yaml.Node, variables bool, followed map[*yaml.Node]bool) (found []Secret) {
	if variables && n.Kind == yaml.AliasNode && !followed[n.Alias] {
		n, followed[n.Alias] = n.Alias, true
	}
	for i, child := range n.Content {
		key, value := "", child
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			key = n.Content[i-1].Value
		}
		if child.Kind == yaml.AliasNode {
			value = child.Alias
		}
		if variables && value.Kind == yaml.ScalarNode && looksSecret(key, value.Value) {
			found = append(found, Secret{key, value.Value})
			value.Value, value.Tag, value.Style = "${"+key+"}", "!!str", yaml.DoubleQuotedStyle
			continue
		}
		found = append(found, takeSecrets(child, variables || strings.EqualFold(key, "env") || strings.EqualFold(key, "gate_env"), followed)...)
	}
	return found
}
