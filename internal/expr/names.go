package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/sub/sub/internal/value"
)

// wantedNames are the vars and groups that an expression names, and does not say may be missing.
type wantedNames struct {
	// vars holds each var's name, and then the keys that are read within it.
	vars   [][]string
	groups []string
	// excused are the paths that it says may be missing.
	excused [][]string
	// misspelt is about the first number in it that would lose its spelling.
	misspelt error
}

// NamesVar reports whether the expression names a var, of any host.
func (p *Program) NamesVar(name string) bool {
	return slices.ContainsFunc(slices.Concat(p.wanted.vars, p.wanted.excused), func(path []string) bool { return path[0] == name })
}

// ErrUnknownName is wrapped by the errors of CheckNames, and wraps value.ErrUnfit.
var ErrUnknownName = value.Unfit("no host has that name")

type unknownNameError string

func (e unknownNameError) Error() string { return string(e) }
func (unknownNameError) Unwrap() error   { return ErrUnknownName }

// CheckNames refuses a var or a group that no host has. It is most likely mistyped,
// and a condition such as host.vars.stge != "live" would then hold for every host. It also refuses a number such as 1.10.
func (p *Program) CheckNames(known *value.Names) error {
	for _, group := range p.wanted.groups {
		if err := known.CheckGroup(group); err != nil {
			return unknownNameError(fmt.Sprintf("%v\nif that is as it should be, write %q in (host.groups ?? [])", err, group))
		}
	}
	for _, path := range p.wanted.vars {
		if missing, hint := known.MissingVar(path); missing != nil {
			last := len(missing) - 1
			table := strings.Join(append([]string{"host.vars"}, missing[:last]...), ".")
			return unknownNameError(fmt.Sprintf("no host has the var %q%s\nif that is as it should be, write get(%s, %q)", strings.Join(missing, "."), hint, table, missing[last]))
		}
	}
	return p.wanted.misspelt
}

type nameFinder struct {
	wantedNames
	schema *Schema
	// withFleet is whether other things than the name host can be hosts.
	withFleet bool
	source    []rune
	// aliases holds what each of the expression's own variables stands for.
	aliases map[string]ast.Node
}

func findWantedNames(source string, tree ast.Node, schema *Schema, withFleet bool) wantedNames {
	f := &nameFinder{schema: schema, withFleet: withFleet, source: []rune(source), aliases: map[string]ast.Node{}}
	ast.Find(tree, func(node ast.Node) bool {
		if variable, is := node.(*ast.VariableDeclaratorNode); is {
			f.aliases[variable.Name] = variable.Value
		}
		return false
	})
	ast.Walk(&tree, f)
	f.vars = slices.DeleteFunc(f.vars, func(path []string) bool {
		return slices.ContainsFunc(f.excused, func(start []string) bool { return len(start) <= len(path) && slices.Equal(start, path[:len(start)]) })
	})
	return f.wantedNames
}

func (f *nameFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if path, is := f.varPath(n); is && len(path) > 0 {
			f.vars = append(f.vars, path)
		}
		if n.Optional {
			f.excuse(n.Node)
		}
	case *ast.FloatNode, *ast.IntegerNode:
		if at := n.Location(); at.From < at.To && at.To <= len(f.source) {
			f.misspelt = cmp.Or(f.misspelt, value.CheckLiteral(string(f.source[at.From:at.To])))
		}
	case *ast.BinaryNode:
		f.visitOperator(n)
	case *ast.BuiltinNode:
		if n.Name == "get" {
			f.excuse(&ast.MemberNode{Node: n.Arguments[0], Property: n.Arguments[1]})
		} else if len(n.Arguments) == 2 {
			f.visitPredicate(n.Arguments[0], n.Arguments[1])
		}
	}
}

func (f *nameFinder) visitOperator(n *ast.BinaryNode) {
	switch {
	case n.Operator == "??":
		f.excuse(n.Left)
	case n.Operator == "in" && f.isGroups(n.Right):
		f.wantGroups(n.Left)
	case n.Operator == "in":
		f.excuse(&ast.MemberNode{Node: n.Right, Property: n.Left})
	}
}

// visitPredicate finds the groups of any(host.groups, # == "db") and of any(["db"], # in host.groups).
func (f *nameFinder) visitPredicate(list, predicate ast.Node) {
	ast.Find(predicate, func(node ast.Node) bool {
		test, _ := node.(*ast.BinaryNode)
		if test == nil {
			return false
		} else if _, ofItem := test.Left.(*ast.PointerNode); !ofItem {
			return false
		}
		if f.isGroups(list) && slices.Contains([]string{"==", "!=", "in"}, test.Operator) {
			f.wantGroups(test.Right)
		} else if test.Operator == "in" && f.isGroups(test.Right) {
			f.wantGroups(list)
		}
		return false
	})
}

// wantGroups takes a name, or a list of them.
func (f *nameFinder) wantGroups(node ast.Node) {
	switch n := node.(type) {
	case *ast.StringNode:
		f.groups = including(f.groups, n.Value)
	case *ast.ArrayNode:
		for _, item := range n.Nodes {
			f.wantGroups(item)
		}
	}
}

func (f *nameFinder) excuse(node ast.Node) {
	if either, is := node.(*ast.BinaryNode); is && either.Operator == "??" {
		node = either.Right
	}
	if path, is := f.varPath(node); is && len(path) > 0 {
		f.excused = append(f.excused, path)
	}
}

// varPath returns the names that lead from a host's vars to a node.
func (f *nameFinder) varPath(node ast.Node) (path []string, is bool) {
	if chain, ok := node.(*ast.ChainNode); ok {
		node = chain.Node
	}
	if f.isFieldOfHost(node, "vars") {
		return nil, true
	}
	member, ok := node.(*ast.MemberNode)
	if !ok || member.Method {
		return nil, false
	}
	name, named := member.Property.(*ast.StringNode)
	if path, is = f.varPath(member.Node); !is || !named {
		return nil, false
	}
	return append(path, name.Value), true
}

func (f *nameFinder) isGroups(node ast.Node) bool {
	return !f.schema.groupsAreFact && f.isFieldOfHost(node, "groups")
}

// resolve returns what a variable of the expression's own stands for. Any other node stays as it is.
func (f *nameFinder) resolve(node ast.Node) ast.Node {
	if name, is := node.(*ast.IdentifierNode); is && f.aliases[name.Value] != nil {
		return f.aliases[name.Value]
	}
	return node
}

func (f *nameFinder) isFieldOfHost(node ast.Node, field string) bool {
	member, ok := f.resolve(node).(*ast.MemberNode)
	if !ok {
		return false
	}
	name, named := member.Property.(*ast.StringNode)
	return named && name.Value == field && (isName(f.resolve(member.Node), "host") || f.withFleet && !isField(member.Node, f.schema.names))
}
