// Package production holds helm to the operator's list of what may be done to production, here and on the server.
package production

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// PolicyFile is the policy's place in a rig.
const PolicyFile = "production/policy.yaml"

// Grant says whose key may run an operation.
type Grant string

// The grants.
const (
	Helm   Grant = "helm"
	Nobody Grant = "none"
)

// Choices lists the grants.
func (Grant) Choices() []string { return []string{string(Helm), string(Nobody)} }

// Policy classifies every operation that production offers.
type Policy struct {
	// Offers is a shell command that prints the name of each operation, one a line.
	Offers string `json:"offers"`
	// SSH is the ssh command, with its destination, that reaches production with helm's key.
	// Without it, operations run on this machine.
	SSH        []string             `json:"ssh"`
	Operations map[string]Operation `json:"operations"`
}

// Operation is one thing that can be done to production.
type Operation struct {
	Name  string `json:"-"`
	Allow Grant  `json:"allow"`
	About string `json:"about"`
	// Run is the program and its fixed arguments.
	Run []string `json:"run"`
	// Args has a regular expression for each further argument, which must match all of it.
	Args    []string      `json:"args"`
	Timeout time.Duration `json:"timeout"`
}

const (
	defaultTimeout = 10 * time.Minute
	offersTimeout  = 30 * time.Second
	maxArgument    = 4096
)

// Read reads a policy, with all that is wrong in it. A rig without one allows nothing.
func Read(dir, file string) (Policy, *rig.Document) {
	var p Policy
	if !files.Exists(filepath.Join(dir, file)) && file == PolicyFile {
		return p, &rig.Document{File: file}
	}
	doc := rig.ReadFile(dir, file, &p)
	if len(p.Operations) > 0 && p.Offers == "" {
		doc.At("offers").Faultf("`offers` is missing: name the command that lists what production offers, so that nothing goes unclassified")
	}
	for name, op := range p.Operations {
		at := doc.At("operations", name)
		switch {
		case !rig.IsName(name):
			at.Faultf("%q cannot name an operation: %s", name, rig.NameRule)
		case op.Allow == "":
			at.At("allow").Faultf("operation %s is not classified: set `allow` to %s or %s", name, Helm, Nobody)
		case op.Allow == Helm && len(op.Run) == 0:
			at.At("run").Faultf("operation %s has no `run`: give its program and fixed arguments as a list", name)
		}
		for i, pattern := range op.Args {
			if _, err := regexp.Compile(pattern); err != nil {
				at.At("args", i).Faultf("%v: mend the regular expression", err)
			}
		}
		if op.Name = name; op.Timeout <= 0 {
			op.Timeout = defaultTimeout
		}
		p.Operations[name] = op
	}
	return p, doc
}

// Check reads the policy of the rig in dir, and asks production what it offers. Each operation that the policy
// does not classify is a fault.
func Check(ctx context.Context, dir string) rig.Faults {
	p, doc := Read(dir, PolicyFile)
	if p.Offers == "" || len(doc.Faults) > 0 {
		return doc.Faults
	}
	ctx, cancel := context.WithTimeout(ctx, offersTimeout)
	defer cancel()
	var offered, complaint strings.Builder
	cmd := exec.Command("sh", "-c", p.Offers)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &offered, &complaint
	if err := proc.Run(ctx, cmd, proc.NewMark()); err != nil {
		doc.At("offers").Faultf("`offers` failed (%v), so the policy cannot be shown to be whole: %s", err, text.Clip(text.Line(complaint.String()), 200))
		return doc.Faults
	}
	var unclassified []string
	for line := range strings.Lines(offered.String()) {
		if words := strings.Fields(line); len(words) > 0 && p.Operations[words[0]].Name == "" {
			unclassified = append(unclassified, words[0])
		}
	}
	if unclassified != nil {
		doc.At("operations").Faultf("production offers %s, which the policy does not classify: add each with `allow: %s` or `allow: %s`",
			text.Line(strings.Join(unclassified, ", ")), Helm, Nobody)
	}
	return doc.Faults
}

// Sorted lists the operations by name.
func (p Policy) Sorted() []Operation {
	sorted := []Operation{}
	for _, name := range slices.Sorted(maps.Keys(p.Operations)) {
		sorted = append(sorted, p.Operations[name])
	}
	return sorted
}

// Permit returns the operation that the words ask for, if helm's key may run it with just those arguments.
func (p Policy) Permit(words []string) (Operation, error) {
	if len(words) == 0 {
		return Operation{}, fault.Refused.Errorf("no operation was named, and there is no shell: `gitrig production list` shows what may be run")
	}
	op, args := p.Operations[words[0]], words[1:]
	switch {
	case op.Name == "":
		return op, fault.Refused.Errorf("%q is not in the production policy, so it is denied: `gitrig production list` shows what may be run", text.Clip(words[0], 80))
	case op.Allow != Helm:
		return op, fault.Refused.Errorf("the production policy lets no seat run %s: ask the operator with `gitrig question ask`", op.Name)
	case len(args) != len(op.Args):
		return op, fault.Refused.Errorf("%s takes %s, not %d", op.Usage(), text.Count(len(op.Args), "argument"), len(args))
	}
	for i, arg := range args {
		// However loose its pattern, an argument must not become an option unless the pattern spells one out.
		option := strings.HasPrefix(arg, "-") && !strings.HasPrefix(op.Args[i], "-")
		if matched, err := regexp.MatchString(`\A(?:`+op.Args[i]+`)\z`, arg); err != nil || !matched || option || len(arg) > maxArgument {
			return op, fault.Refused.Errorf("the production policy does not allow %q as argument %d of %s", text.Clip(arg, 80), i+1, op.Usage())
		}
	}
	return op, nil
}

// Usage shows the operation with the form of its arguments.
func (op Operation) Usage() string {
	words := []string{op.Name}
	for _, pattern := range op.Args {
		words = append(words, "/"+pattern+"/")
	}
	return strings.Join(words, " ")
}
