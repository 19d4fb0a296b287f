package expr

import (
	"slices"

	"github.com/expr-lang/expr/ast"
)

// Reads is what an expression may look at. Where that cannot be told from its
// text, it errs toward everything.
type Reads struct {
	Host, Hosts bool
	// HostFields are read of host, and FleetFields of the members of hosts.
	HostFields, FleetFields []string
	// Vars are read as host.vars.NAME.
	Vars []string
}

// MayRead reports whether the expression may read a field, of its own host or of any.
func (r Reads) MayRead(name string) bool {
	return slices.Contains(r.HostFields, name) || slices.Contains(r.FleetFields, name)
}

type readFinder struct {
	Reads
	fields    []string
	hostUses  int // of the name host
	plainUses int // of those, the ones that go straight on to a named field
	opaque    bool
	// What lies within a field holds no host, unless the "field" is the key
	// of a map that the expression made.
	entersField, makesMap bool
}

func findReads(root ast.Node, fields []string) Reads {
	finder := &readFinder{fields: fields}
	ast.Walk(&root, finder)
	if finder.hostUses > finder.plainUses {
		finder.HostFields = fields
	}
	if finder.opaque || finder.entersField && finder.makesMap {
		finder.FleetFields = fields
	}
	if !finder.Hosts {
		finder.FleetFields = nil
	}
	return finder.Reads
}

func (f *readFinder) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.IdentifierNode:
		everything := node.Value == "$env"
		if everything || node.Value == "host" {
			f.Host = true
			f.hostUses++
		}
		f.Hosts = f.Hosts || everything || node.Value == "hosts"
		f.opaque = f.opaque || everything
	case *ast.MemberNode:
		f.visitMember(node)
	case *ast.MapNode:
		f.makesMap = true
	case *ast.BuiltinNode:
		f.visitBuiltin(node)
	}
}

func (f *readFinder) visitBuiltin(call *ast.BuiltinNode) {
	switch call.Name {
	case "groupBy", "fromPairs":
		f.makesMap = true
	case "toJSON", "string", "get": // these can read a whole host, naming no field
		if len(call.Arguments) > 0 && !isScalar(call.Arguments[0]) && !f.enters(call.Arguments[0]) {
			f.opaque = true
		}
	}
}

func (f *readFinder) visitMember(member *ast.MemberNode) {
	name, named := member.Property.(*ast.StringNode)
	switch {
	case named && isName(member.Node, "host"):
		f.plainUses++
		f.HostFields = including(f.HostFields, name.Value)
	case named && isHostField(member.Node, "vars"):
		f.Vars = including(f.Vars, name.Value)
	case f.enters(member.Node):
	case named && slices.Contains(f.fields, name.Value):
		f.FleetFields = including(f.FleetFields, name.Value)
	case !named && !isName(member.Node, "hosts") && !isIndex(member.Property):
		f.opaque = true
	}
}

// enters is isField for a node that is about to be looked into.
func (f *readFinder) enters(node ast.Node) bool {
	entered := isField(node, f.fields)
	f.entersField = f.entersField || entered
	return entered
}

// isScalar reports whether node is plainly something other than hosts.
func isScalar(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BuiltinNode:
		return node.Name == "len" || node.Name == "count"
	case *ast.BinaryNode:
		return node.Operator != "??"
	case *ast.UnaryNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.BoolNode:
		return true
	}
	return false
}

func isIndex(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BinaryNode:
		return node.Operator == "-"
	case *ast.UnaryNode, *ast.IntegerNode:
		return true
	}
	return false
}

// isField reports whether node is some host's field, or a part of one.
func isField(node ast.Node, fields []string) bool {
	member, ok := node.(*ast.MemberNode)
	if !ok {
		return false
	}
	name, named := member.Property.(*ast.StringNode)
	return named && slices.Contains(fields, name.Value) || isField(member.Node, fields)
}

func isName(node ast.Node, name string) bool {
	identifier, ok := node.(*ast.IdentifierNode)
	return ok && identifier.Value == name
}

func isHostField(node ast.Node, field string) bool {
	member, ok := node.(*ast.MemberNode)
	if !ok {
		return false
	}
	name, named := member.Property.(*ast.StringNode)
	return named && name.Value == field && isName(member.Node, "host")
}

func including(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
