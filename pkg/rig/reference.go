package rig

import "strings"

// Reference returns NAME for a variable's value of the form ${NAME}, which is to come from the operator's environment.
func Reference(value string) (name string, ok bool) {
	name, starts := strings.CutPrefix(value, "${")
	name, ends := strings.CutSuffix(name, "}")
	return name, starts && ends
}
