package store_test

import (
	"cmp"
	"flag"
	"go/ast"
	"go/types"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"gitrig/testscripts/harness"
)

const shapesFile = "testdata/format-1.keys"

var addShapes = flag.Bool("add-keys", false, "add new stored keys and values to "+shapesFile)

// The fixtures prove that old data opens. This finds every record that the source stores, in a fixture or not, and holds
// each key and named value to the list of those that users may have on disk.
func TestStoredRecordsKeepTheirKeys(t *testing.T) {
	listed, err := os.ReadFile(shapesFile)
	if err != nil {
		t.Fatal(err)
	}
	found, released := storedShapes(t), shapes{}
	for line := range strings.Lines(string(listed)) {
		line = strings.TrimSpace(line)
		if released[line] = true; !found[line] {
			t.Errorf("%q is part of format 1 and is no longer stored: keep it, or raise store.Format and migrate. If only a Go name changed, change it in %s", line, shapesFile)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(found)) {
		if !released[line] && !*addShapes {
			t.Errorf("%q is new: make sure that records without it read right, then run this test with -add-keys", line)
		}
		released[line] = true
	}
	if *addShapes {
		if err := os.WriteFile(shapesFile, []byte(strings.Join(slices.Sorted(maps.Keys(released)), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// shapes is a set of lines such as `ticket.Note.text string` and `ticket.State = "open"`.
type shapes map[string]bool

func storedShapes(t *testing.T) shapes {
	loaded, err := packages.Load(&packages.Config{
		Dir: harness.Source(), BuildFlags: []string{"-trimpath"}, Env: append(os.Environ(), "CGO_ENABLED=0"),
		Mode: packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo,
	}, "./pkg/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the source does not load: %v", err)
	}
	found, stored := shapes{}, map[string]bool{}
	for _, p := range loaded {
		if p.PkgPath == "gitrig/pkg/journal" {
			found.describe(p.Types.Scope().Lookup("Entry").Type(), stored)
		}
		for _, file := range p.Syntax {
			for node := range ast.Preorder(file) {
				if call, ok := node.(*ast.CallExpr); ok && stores(p.TypesInfo, call) {
					found.describe(p.TypesInfo.TypeOf(call.Args[1]), stored)
				}
			}
		}
	}
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if value, ok := p.Types.Scope().Lookup(name).(*types.Const); ok && stored[nameOf(value.Type())] {
				found[nameOf(value.Type())+" = "+value.Val().ExactString()] = true
			}
		}
	}
	return found
}

func stores(info *types.Info, call *ast.CallExpr) bool {
	selector, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	function, ok := info.Uses[selector.Sel].(*types.Func)
	return ok && slices.Contains([]string{"(*gitrig/pkg/ledger.Change).Put", "gitrig/pkg/files.KeepJSON"}, function.FullName())
}

func nameOf(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// describe adds the keys of a type and of all that it holds, and returns how its JSON looks.
func (s shapes) describe(t types.Type, stored map[string]bool) string {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return s.describe(t.Elem(), stored)
	case *types.Slice:
		return "[]" + s.describe(t.Elem(), stored)
	case *types.Map:
		return "map[" + s.describe(t.Key(), stored) + "]" + s.describe(t.Elem(), stored)
	case *types.Named:
		if name := nameOf(t); strings.HasPrefix(t.Obj().Pkg().Path(), "gitrig/") && !stored[name] {
			stored[name] = true
			if record, ok := t.Underlying().(*types.Struct); ok {
				s.addKeys(name, record, stored)
			} else {
				s[name+" "+s.describe(t.Underlying(), stored)] = true
			}
		}
	}
	return nameOf(t)
}

func (s shapes) addKeys(name string, record *types.Struct, stored map[string]bool) {
	for i := range record.NumFields() {
		field := record.Field(i)
		key, _, _ := strings.Cut(reflect.StructTag(record.Tag(i)).Get("json"), ",")
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() && key == "" {
			s.addKeys(name, inner, stored)
		} else if field.Exported() && key != "-" {
			s[name+"."+cmp.Or(key, field.Name())+" "+s.describe(field.Type(), stored)] = true
		}
	}
}
