package git

import "strings"

// Pattern returns the line of an ignore file that matches one path from the top of the work tree.
func Pattern(path string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?").Replace(path)
}
