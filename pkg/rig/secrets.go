package rig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gitrig/pkg/files"
	"gitrig/pkg/text"

	"go.yaml.in/yaml/v3"
)

// VariableFiles lists the files that give variables to seats and gates.
var VariableFiles = []string{SeatsFile, SpecFile, SettingsFile}

// Reference returns NAME for a variable's value of the form ${NAME}, which is to come from the operator's environment.
func Reference(value string) (name string, ok bool) {
	name, starts := strings.CutPrefix(value, "${")
	name, ends := strings.CutSuffix(name, "}")
	return name, starts && ends
}

// looksSecret goes by the name, or by a password in a URL. It passes over a reference, a path, and a value as short as
// a switch or a count.
func looksSecret(name, value string) bool {
	if _, refers := Reference(value); refers || len(value) <= len("false") || strings.HasPrefix(value, "/") || strings.HasPrefix(value, "~/") {
		return false
	}
	return holdsLogin(value) || slices.ContainsFunc(strings.Split(strings.ToLower(name), "_"), func(word string) bool {
		return slices.Contains([]string{"key", "apikey", "pass", "pwd", "pat"}, word) ||
			slices.ContainsFunc([]string{"token", "secret", "password", "passwd", "passphrase"}, func(end string) bool { return strings.HasSuffix(word, end) })
	})
}

// holdsLogin reports whether a URL has a password, or a token in place of its user. It does not parse the URL, as a
// password that is not escaped would fail that.
func holdsLogin(address string) bool {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	user := authority[:max(strings.LastIndexByte(authority, '@'), 0)]
	const shortestToken = 26
	return strings.Contains(user, ":") || strings.HasPrefix(strings.ToLower(scheme), "http") && len(user) >= shortestToken &&
		strings.ContainsAny(user, "0123456789") && !strings.ContainsAny(user, "@%")
}

// WithoutSecrets returns the content of one of the VariableFiles with ${NAME} for the value of each variable that
// looks secret, and their names.
func WithoutSecrets(file string, saved []byte) (content []byte, names []string) {
	var edited yaml.Node
	content, err := rewrite(file, saved, func(root *yaml.Node) *yaml.Node {
		if names = takeSecrets(root, false, map[*yaml.Node]bool{}); len(names) == 0 {
			return root
		}
		edited = *root
		return &edited
	})
	if err == nil && len(names) > 0 && file == SeatsFile {
		var table any
		if err = edited.Decode(&table); err == nil {
			content, err = files.JSON(table)
		}
	}
	if err != nil {
		return withoutSecretWords(saved)
	}
	return content, names
}

// keyAndValue matches a key with a value on its line, in YAML or JSON.
var keyAndValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\w+)(["']?[ \t]*:[ \t]*)("(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?|[^\s,{}\[\]]+)`)
})

// withoutSecretWords is WithoutSecrets for a file that does not parse, as a slip in one commit leaves it.
func withoutSecretWords(saved []byte) (content []byte, names []string) {
	if decoded, err := text.Decode(saved); err == nil {
		saved = decoded
	}
	content = keyAndValue().ReplaceAllFunc(saved, func(pair []byte) []byte {
		parts := keyAndValue().FindSubmatch(pair)
		if !looksSecret(string(parts[1]), strings.Trim(string(parts[3]), `"'`)) {
			return pair
		}
		names = append(names, string(parts[1]))
		return fmt.Appendf(nil, `%s%s"${%[1]s}"`, parts[1], parts[2])
	})
	return content, names
}

// takeSecrets edits in place, so a value that an alias stands for also goes from where its anchor is.
func takeSecrets(n *yaml.Node, variables bool, followed map[*yaml.Node]bool) (found []string) {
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
			found = append(found, key)
			value.Value, value.Tag, value.Style = "${"+key+"}", "!!str", yaml.DoubleQuotedStyle
			continue
		}
		found = append(found, takeSecrets(child, variables || strings.EqualFold(key, "env") || strings.EqualFold(key, "gate_env"), followed)...)
	}
	return found
}
