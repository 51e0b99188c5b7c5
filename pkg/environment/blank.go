package environment

// Blank is what a form for a new environment starts from.
func Blank() Environment { return defaults() }
