package web

import (
	"maps"
	"reflect"
	"testing"
	"text/template/parse"
)

// scope follows the types through a template. A nil type is one that is not known, and has no fields.
type scope struct {
	*testing.T
	page      string
	data, dot reflect.Type
	variables map[string]reflect.Type
}

// A name that is no field, such as a method's, would otherwise fail only when its branch is drawn.
func TestEveryNameInATemplateIsAField(t *testing.T) {
	views := map[string]any{
		"activity": activityView{}, "board": boardView{}, "editor": editor{}, "environments": settingsView{}, "error": nil,
		"numbers": numbersView{}, "seats": settingsView{}, "ticket": ticketView{}, "tickets": ticketsView{},
	}
	for name := range pages() {
		scope{T: t, page: name, data: reflect.TypeOf(views[name])}.enter("layout.html", reflect.TypeFor[screen]())
	}
}

func (s scope) enter(template string, dot reflect.Type) {
	s.dot, s.variables = dot, map[string]reflect.Type{"$": dot}
	s.typeOf(pages()[s.page].Lookup(template).Tree.Root)
}

func (s scope) follow(from reflect.Type, names []string) reflect.Type {
	for _, name := range names {
		if from != nil && from.Kind() == reflect.Pointer {
			from = from.Elem()
		}
		var field reflect.StructField
		if from != nil && from.Kind() == reflect.Struct {
			field, _ = from.FieldByName(name)
		}
		if field.Type == nil {
			s.Fatalf("%s: %v has no field %s", s.page, from, name)
		} else if from == reflect.TypeFor[screen]() && name == "Data" {
			field.Type = s.data
		}
		from = field.Type
	}
	return from
}

func (s scope) typeOf(node parse.Node) (result reflect.Type) {
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			for _, inner := range node.Nodes {
				s.typeOf(inner)
			}
		}
	case *parse.ActionNode:
		s.typeOf(node.Pipe)
	case *parse.TemplateNode:
		s.enter(node.Name, s.typeOf(node.Pipe))
	case *parse.IfNode:
		s.branch(node.BranchNode)
	case *parse.WithNode:
		s.branch(node.BranchNode)
	case *parse.RangeNode:
		s.branch(node.BranchNode)
	case *parse.PipeNode:
		if node == nil {
			return nil
		}
		for _, command := range node.Cmds {
			for _, argument := range command.Args[1:] {
				s.typeOf(argument)
			}
			result = s.typeOf(command.Args[0])
		}
		for _, variable := range node.Decl {
			s.variables[variable.Ident[0]] = result
		}
	case *parse.IdentifierNode:
		if function := functions()[node.Ident]; function != nil {
			return reflect.TypeOf(function).Out(0)
		}
	case *parse.DotNode:
		return s.dot
	case *parse.FieldNode:
		return s.follow(s.dot, node.Ident)
	case *parse.VariableNode:
		return s.follow(s.variables[node.Ident[0]], node.Ident[1:])
	case *parse.ChainNode:
		return s.follow(s.typeOf(node.Node), node.Field)
	}
	return result
}

func (s scope) branch(node parse.BranchNode) {
	s.typeOf(node.ElseList)
	s.variables = maps.Clone(s.variables)
	switch value := s.typeOf(node.Pipe); node.NodeType {
	case parse.NodeWith:
		s.dot = value
	case parse.NodeRange:
		s.dot = value.Elem()
		for _, variable := range node.Pipe.Decl {
			s.variables[variable.Ident[0]] = s.dot
		}
	}
	s.typeOf(node.List)
}
