package environment

import "strings"

const (
	npmAny         = `[xX*]`
	npmIdentifiers = `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`
	npmNumber      = `[0-9]{1,15}`
)

var (
	npmParts = pattern(`^((?:@[A-Za-z0-9][A-Za-z0-9._-]*/[A-Za-z0-9_]|[A-Za-z0-9])[A-Za-z0-9._-]*)(.*)$`)
	npmRange = pattern(`^([<>=~^]*)[ \t]*(?:v([0-9].*)|(.*))$`)
	// A whole version, or one whose last parts are left out or wild.
	npmVersion = pattern(`^` + npmNumber + `(?:(?:\.` + npmAny + `){0,2}|\.` + npmNumber + `(?:\.` + npmAny + `)?|\.` + npmNumber + `\.` + npmNumber +
		`(?:-` + npmIdentifiers + `)?(?:\+` + npmIdentifiers + `)?)$`)
	npmTag = pattern(`^(?:\*|[A-Za-z][A-Za-z0-9._-]*)$`)
	// Some releases of npm take any character for the dot of tar.gz.
	npmFileName = pattern(`(?i)\.(tgz|tar|tar.gz)$`)
)

func parseNpm(spec string) (string, *Problem) {
	if problem := checkSpec(spec); problem != nil {
		return "", problem
	}
	alias, target, aliased := strings.Cut(spec, "@npm:")
	stored, problem := parseNpmPackage(alias)
	if problem == nil && aliased {
		if strings.LastIndex(alias, "@") > 0 {
			return "", refuse("an alias takes no version of its own", "write it like name@npm:other@1")
		}
		target, problem = parseNpmPackage(target)
		stored += "@npm:" + target
	}
	switch {
	case problem != nil:
		return "", problem
	case len(stored) > MaxSpec:
		return "", tooLong(MaxSpec)
	}
	return stored, nil
}

func parseNpmPackage(spec string) (string, *Problem) {
	parts := npmParts().FindStringSubmatch(spec)
	switch {
	case strings.Contains(spec, ":") || npmFileName().MatchString(spec) || strings.IndexAny(spec, "./~") == 0:
		return "", notFromRegistry()
	case parts == nil:
		return "", refuse("it does not begin with a package's name", "write it like vite@5 or @scope/name@5")
	}
	name, rest := parts[1], parts[2]
	version, versioned := strings.CutPrefix(rest, "@")
	switch {
	case strings.EqualFold(name, "node_modules") || strings.EqualFold(name, "favicon.ico"):
		return "", refuse("npm reserves that name", "give the name that the package has in the registry")
	case rest == "":
		return name, nil
	case strings.IndexAny(rest, " \t,") == 0:
		return "", refuse("an entry holds one package, with no spaces", "put %s on a line of its own", name)
	case strings.Contains(rest, "/") || npmFileName().MatchString(name):
		return "", notFromRegistry()
	case !versioned:
		if stored, problem := parseNpmRange(name, strings.TrimPrefix(rest, "==")); problem == nil {
			return "", refuse("npm puts @ before a version", "write %s@%s", name, stored)
		}
		return "", refuse("only @ and a version may follow the name", "write %s or %s@1.2.3", name, name)
	}
	version, problem := parseNpmRange(name, version)
	return name + "@" + version, problem
}

func parseNpmRange(name, typed string) (string, *Problem) {
	parts := npmRange().FindStringSubmatch(typed)
	operator, version := parts[1], parts[2]+parts[3]
	switch {
	case npmTag().MatchString(typed):
		return typed, nil
	case strings.ContainsAny(version, " \t|,;\"'"):
		return "", refuse("that range cannot be stored without spaces, quotes or shell characters", "give one plain range, such as %s@^1.2 or %s@>=1.2", name, name)
	case !npmVersion().MatchString(version):
		return "", refuse("it has no version or tag that npm accepts", "write %s alone for the latest, or a version such as %s@1.2.3", name, name)
	}
	switch operator {
	case "", "=", "<", "<=", ">", ">=", "~", "^":
		return operator + version, nil
	case "~>":
		return "~" + version, nil
	}
	return "", refuse("npm has no operator "+operator, "write %s@%s or %s@>=%s", name, version, name, version)
}
