package environment

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gitrig/pkg/text"
)

// The limits, in characters or entries.
const (
	MaxName        = 120
	MaxSlug        = 80
	MaxDescription = 2000
	MaxSpec        = 128
	MaxSpecs       = 100
	MaxHosts       = 200
	MaxLocal       = 32
	MaxProjects    = 200
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	slugForm = pattern(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	wordForm = pattern(`^[A-Za-z0-9_][A-Za-z0-9._@+-]*$`)
	notSlug  = pattern(`[^a-z0-9]+`)
)

// Checked returns the environment in its stored form, or all of its Problems.
func (e Environment) Checked() (Environment, error) {
	var problems Problems
	e.Name = strings.TrimSpace(e.Name)
	e.Description = strings.TrimSpace(strings.ReplaceAll(e.Description, "\r\n", "\n"))
	if e.Slug = strings.TrimSpace(e.Slug); e.Slug == "" {
		e.Slug = Slugify(e.Name)
	}
	e.NetworkingMode, e.Status = fold(e.NetworkingMode), fold(e.Status)

	problems.add("name", "", checkName(e.Name))
	if e.Name != "" || e.Slug != "" {
		problems.add("slug", e.Slug, checkSlug(e.Slug))
	}
	problems.add("description", "", checkText(e.Description, MaxDescription))
	problems.add("owner", e.Owner, checkWord(e.Owner))
	problems.add("id", e.ID, checkWord(e.ID))
	problems.add("networkingMode", string(e.NetworkingMode), checkChoice(e.NetworkingMode, Unrestricted, Limited))
	problems.add("status", string(e.Status), checkChoice(e.Status, Draft, Published))
	e.PipPackages = problems.list("pipPackages", e.PipPackages, MaxSpecs, parsePip)
	e.NpmPackages = problems.list("npmPackages", e.NpmPackages, MaxSpecs, parseNpm)
	e.AllowedHosts = problems.list("allowedHosts", e.AllowedHosts, MaxHosts, parseHost)
	e.AllowedLocal = problems.list("allowedLocal", e.AllowedLocal, MaxLocal, parseLocal)
	e.Projects = problems.list("projects", e.Projects, MaxProjects, func(name string) (string, *Problem) { return name, checkWord(name) })
	if e.NetworkingMode == Unrestricted {
		e.AllowedHosts = []string{}
	}
	return e, problems.err()
}

func fold[T ~string](word T) T { return T(strings.ToLower(strings.TrimSpace(string(word)))) }

// list brings each line of typed to its stored form. It drops blanks and duplicates, and keeps the order.
func (ps *Problems) list(field string, typed []string, limit int, parse func(string) (string, *Problem)) []string {
	stored, seen, refused := []string{}, map[string]bool{}, 0
	for line := range strings.Lines(strings.Join(typed, "\n")) {
		entry := strings.TrimSpace(line)
		if entry == "" || seen[entry] {
			continue
		}
		seen[entry] = true
		form, problem := parse(entry)
		if problem != nil {
			ps.add(field, entry, problem)
			refused++
		} else if !slices.Contains(stored, form) {
			stored = append(stored, form)
		}
		if len(stored)+refused > limit {
			ps.add(field, "", refuse(fmt.Sprintf("the list has more than %d entries", limit), "remove some"))
			break
		}
	}
	return stored
}

// Slugify makes a slug from a name. It returns "" for a name with no Latin letter or digit.
func Slugify(name string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(name))
	slug := strings.Trim(notSlug().ReplaceAllString(plain, "-"), "-")
	return strings.TrimRight(slug[:min(len(slug), MaxSlug)], "-")
}

func checkName(name string) *Problem {
	switch {
	case name == "":
		return refuse("it is empty", "give a name such as Web tools")
	case strings.ContainsAny(name, "\n\t"):
		return refuse("it holds a line break or a tab", "keep it on one line")
	}
	return checkText(name, MaxName)
}

func checkText(s string, limit int) *Problem {
	switch {
	case utf8.RuneCountInString(s) > limit:
		return tooLong(limit)
	case text.Safe(s) != s:
		return refuse("it holds a control character or is not UTF-8", "type it again as plain text")
	}
	return nil
}

func tooLong(limit int) *Problem {
	return refuse(fmt.Sprintf("it is longer than %d characters", limit), "shorten it")
}

func checkSlug(slug string) *Problem {
	switch {
	case len(slug) > MaxSlug:
		return tooLong(MaxSlug)
	case slug == None:
		return refuse("that word means no environment", "choose another name or slug")
	case Slugify(slug) == "":
		return refuse("a slug needs a Latin letter or a digit", "give one of your own, as with --slug web-tools")
	case !slugForm().MatchString(slug):
		return refuse("a slug is lower-case letters and digits, joined by single hyphens", "write %s", Slugify(slug))
	}
	return nil
}

// checkWord checks an owner, an id or a project, each of which can become part of a path.
func checkWord(word string) *Problem {
	switch {
	case len(word) > MaxSlug:
		return tooLong(MaxSlug)
	case !wordForm().MatchString(word):
		return refuse("it is not a plain name", "use letters, digits and . _ - @ +, beginning with a letter or digit")
	}
	return nil
}

// CheckOwner refuses a user's name that cannot own environments.
func CheckOwner(owner string) error {
	var problems Problems
	problems.add("owner", owner, checkWord(owner))
	return problems.err()
}

func checkChoice[T ~string](value, first, second T) *Problem {
	if value == first || value == second {
		return nil
	}
	return refuse("there is no such choice", "write %s or %s", first, second)
}
