package environment

import (
	"cmp"
	"strings"
	"unicode"
)

const (
	pipName    = `[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?`
	pipRelease = `(?:[0-9]+!)?[0-9]+(?:\.[0-9]+)*`
)

// The grammar is PEP 508 without markers and URLs, over the versions of PEP 440.
var (
	pipParts    = pattern(`^(` + pipName + `)[ \t]*(?:\[([^\]]*)\])?[ \t]*(.*)$`)
	pipExtra    = pattern(`^` + pipName + `$`)
	pipClause   = pattern(`^([<>=!~^@]*)[ \t]*(?:[vV]([0-9].*)|(.*))$`)
	pipPrefix   = pattern(`^` + pipRelease + `\.\*$`)
	pipVersion  = pattern(`^(` + pipRelease + `)(?:[-_.]?(?:alpha|beta|preview|pre|rc|a|b|c)[-_.]?[0-9]*)?(?:-[0-9]+|[-_.]?(?:post|rev|r)[-_.]?[0-9]*)?(?:[-_.]?dev[-_.]?[0-9]*)?(\+[a-z0-9]+(?:[-_.][a-z0-9]+)*)?$`)
	pipFileName = pattern(`(?i)\.(whl|egg|zip|tar|tgz|tbz|txz|tlz|tar\.(gz|bz2|xz|lz|lzma|zst)|txt|toml)$`)
)

var installCommand = pattern(`^(?:uv +)?(?:pip3?|uv|npm|pnpm|yarn|poetry) +(?:install|add|i) `)

// checkSpec refuses what no package manager may be given.
func checkSpec(spec string) *Problem {
	switch {
	case len(spec) > 2*MaxSpec:
		return tooLong(MaxSpec)
	case strings.HasPrefix(spec, "-"):
		return refuse("it is an installer's option, not a package", "list the packages themselves, one a line")
	case strings.ContainsFunc(spec, func(r rune) bool { return r > '~' || unicode.IsControl(r) && r != '\t' }):
		return refuse("it holds a character that is not plain ASCII", "type it again, without pasting")
	case installCommand().MatchString(spec):
		return refuse("it is a command, not a package", "give only the package, one a line, without `%s`", strings.TrimSpace(installCommand().FindString(spec)))
	case strings.ContainsAny(spec, "&$`\\{}#?%"):
		return refuse("it holds shell characters or a comment", "give only the package's name and version")
	}
	return nil
}

func notFromRegistry() *Problem {
	return refuse("an installer would take it for a file, a URL or a repository", "give the name that the package has in the registry")
}

func parsePip(spec string) (string, *Problem) {
	if problem := checkSpec(spec); problem != nil {
		return "", problem
	}
	if strings.ContainsAny(spec, `;"'`) {
		plain, _, _ := strings.Cut(spec, ";")
		return "", refuse("a marker or a second command cannot be stored without spaces, quotes or shell characters",
			"give a plain name or range, such as %s", cmp.Or(validPip(strings.Trim(plain, `"' `)), "flask>=3.0"))
	}
	if strings.ContainsAny(spec, "/:") || strings.HasPrefix(spec, ".") {
		return "", notFromRegistry()
	}
	parts := pipParts().FindStringSubmatchIndex(spec)
	if parts == nil {
		return "", refuse("it does not begin with a package's name", "write it like flask>=3.0")
	}
	name, constraint := spec[:parts[3]], spec[parts[6]:]
	stored := name
	if parts[4] >= 0 {
		extras := strings.Split(spec[parts[4]:parts[5]], ",")
		for i, extra := range extras {
			if extras[i] = strings.TrimSpace(extra); !pipExtra().MatchString(extras[i]) {
				return "", refuse("each extra needs a name", "write %s or %s[one,two]", name, name)
			}
		}
		stored += "[" + strings.Join(extras, ",") + "]"
	}
	if constraint != "" {
		if strings.HasPrefix(constraint, "(") && strings.HasSuffix(constraint, ")") {
			constraint = constraint[1 : len(constraint)-1]
		}
		clauses := strings.Split(constraint, ",")
		for i, clause := range clauses {
			var problem *Problem
			if clauses[i], problem = parsePipClause(stored, strings.TrimSpace(clause)); problem != nil {
				return "", problem
			}
		}
		stored += strings.Join(clauses, ",")
	}
	switch {
	case pipFileName().MatchString(name) || pipFileName().MatchString(stored):
		return "", notFromRegistry()
	case len(stored) > MaxSpec:
		return "", tooLong(MaxSpec)
	}
	return stored, nil
}

func validPip(spec string) string {
	if strings.ContainsAny(spec, `;"'`) {
		return ""
	}
	stored, _ := parsePip(spec)
	return stored
}

func parsePipClause(name, clause string) (string, *Problem) {
	parts := pipClause().FindStringSubmatch(clause)
	operator, version := parts[1], parts[2]+parts[3]
	parsed := pipVersion().FindStringSubmatch(strings.ToLower(version))
	prefix, exact := pipPrefix().MatchString(version), operator == "==" || operator == "!="
	switch {
	case operator == "" && parsed != nil:
		return "", refuse("the version has no operator", "write %s==%s", name, version)
	case operator == "":
		return "", refuse("only a version constraint may follow the name", "put one package on each line, such as %s>=1.0", name)
	case parsed == nil && strings.ContainsAny(version, "<>=") && strings.Contains(version, " "):
		return "", refuse("constraints are joined by commas", "write it like %s>=1.2,<2", name)
	case parsed == nil && !prefix:
		return "", refuse("an operator must be followed by a version that pip accepts", "write %s alone for the latest, or a version such as %s==1.2.3", name, name)
	}
	switch operator {
	case "==", "!=", "<", "<=", ">", ">=", "~=", "===":
	case "=", "@":
		return "", refuse("pip has no operator "+operator, "write %s==%s", name, version)
	default:
		return "", refuse("pip has no operator "+operator, "write a range such as %s>=%s", name, strings.TrimSuffix(version, ".*"))
	}
	switch {
	case prefix && !exact:
		return "", refuse(".* goes only with == and !=", "write %s>=%s or %s==%s", name, strings.TrimSuffix(version, ".*"), name, version)
	case prefix:
	case parsed[2] != "" && !exact && operator != "===":
		return "", refuse("a local version goes only with == and !=", "write %s==%s", name, version)
	case operator == "~=" && !strings.Contains(parsed[1], "."):
		return "", refuse("~= needs two release numbers", "write %s~=%s.0", name, parsed[1])
	}
	return operator + version, nil
}
