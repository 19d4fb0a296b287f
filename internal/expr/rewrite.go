package expr

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// rewriter turns expr's own operators into calls of functions that follow package
// value's rules, and that read a host's fields only as they are reached.
type rewriter struct {
	// inChain holds what comes at or after a ?. and so may be nil for what follows.
	inChain map[ast.Node]bool
}

func newRewriter() rewriter { return rewriter{map[ast.Node]bool{}} }

// call is of one of functions, which all take the scope first.
func call(function string, arguments ...ast.Node) *ast.CallNode {
	return &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: functionPrefix + function},
		Arguments: append([]ast.Node{&ast.IdentifierNode{Value: "$env"}}, arguments...),
	}
}

// pass has a node's value go through a function, unless it is written out.
func pass(function string, nodes ...*ast.Node) {
	for _, node := range nodes {
		switch inner := (*node).(type) {
		case nil, *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		case *ast.PredicateNode:
			pass(function, &inner.Node)
		default:
			ast.Patch(node, call(function, inner))
		}
	}
}

func (r rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		r.member(node, n)
	case *ast.SliceNode:
		n.Optional = n.Optional || r.inChain[n.Node]
		r.inChain[n] = n.Optional
		pass("text", &n.Node)
		pass("number", &n.From, &n.To)
	case *ast.BinaryNode:
		rewriteOperator(node, n)
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			pass("truth", &n.Node)
		} else {
			pass("number", &n.Node)
		}
	case *ast.ConditionalNode:
		pass("truth", &n.Cond)
	case *ast.PairNode:
		pass("text", &n.Key)
	case *ast.BuiltinNode:
		rewriteBuiltin(node, n)
	case *ast.CallNode:
		if _, isMethod := n.Callee.(*ast.MemberNode); isMethod {
			r.inChain[n] = r.inChain[n.Callee]
			passAll("plain", n.Arguments)
		}
	}
}

func passAll(function string, nodes []ast.Node) {
	for i := range nodes {
		pass(function, &nodes[i])
	}
}

func (r rewriter) member(node *ast.Node, member *ast.MemberNode) {
	member.Optional = member.Optional || r.inChain[member.Node]
	// expr makes filter(…)[0] stop at the first match.
	if !member.Method && (!isBuiltin(member.Node, "filter") || !isIndex(member.Property)) {
		ast.Patch(node, call("member", member.Node, member.Property, &ast.BoolNode{Value: member.Optional}))
	}
	r.inChain[*node] = member.Optional
}

func isBuiltin(node ast.Node, names ...string) bool {
	builtin, is := node.(*ast.BuiltinNode)
	return is && slices.Contains(names, builtin.Name)
}

// isCall returns the arguments of a node that is a call of one of functions.
func isCall(node ast.Node, function string) (arguments []ast.Node, is bool) {
	if made, ok := node.(*ast.CallNode); ok && isName(made.Callee, functionPrefix+function) {
		return made.Arguments[1:], true
	}
	return nil, false
}

func isCount(node ast.Node) bool {
	_, isInteger := node.(*ast.IntegerNode)
	return isInteger || isBuiltin(node, "count", "len")
}

func rewriteOperator(node *ast.Node, n *ast.BinaryNode) {
	switch n.Operator {
	case "==", "!=", "<", "<=", ">", ">=":
		if !isCount(n.Left) || !isCount(n.Right) { // expr makes count(…) > 2 stop at the third
			ast.Patch(node, call(n.Operator, n.Left, n.Right))
		}
	case "in":
		if bounds, isRange := isCall(n.Right, ".."); isRange {
			ast.Patch(node, call("within", n.Left, bounds[0], bounds[1]))
		} else {
			ast.Patch(node, call("in", n.Left, n.Right))
		}
	case "+", "..":
		ast.Patch(node, call(n.Operator, n.Left, n.Right))
	case "&&", "and", "||", "or":
		pass("truth", &n.Left, &n.Right)
	case "-", "*", "/", "%", "**", "^":
		pass("number", &n.Left, &n.Right)
	case "matches", "contains", "startsWith", "endsWith":
		pass("text", &n.Left, &n.Right)
	}
}

// lastArguments names the function that a builtin's second argument goes through. Its first stays as it is.
var lastArguments = func() map[string]string {
	functions := map[string]string{"groupBy": "text", "take": "number"}
	for name := range strings.FieldsSeq("all none any one filter find findIndex findLast findLastIndex count") {
		functions[name] = "truth"
	}
	return functions
}()

func rewriteBuiltin(node *ast.Node, n *ast.BuiltinNode) {
	switch n.Name {
	case "map", "reduce", "first", "last", "reverse", "concat", "flatten", "merge", "len": // these only move values
	case "get", "keys", "values", "toPairs", "uniq", "string":
		ast.Patch(node, call(n.Name, n.Arguments...))
	case "sort":
		if _, ofKeys := isCall(n.Arguments[0], "keys"); !ofKeys { // whose order is that of their text
			ast.Patch(node, call("sort", n.Arguments...))
		}
	case "sortBy":
		if by, is := n.Arguments[1].(*ast.PredicateNode); is {
			by.Node = &ast.ArrayNode{Nodes: []ast.Node{&ast.PointerNode{}, by.Node}}
			pairs := &ast.BuiltinNode{Name: "map", Arguments: []ast.Node{n.Arguments[0], by}}
			ast.Patch(node, call("sortPairs", append([]ast.Node{pairs}, n.Arguments[2:]...)...))
		}
	case "sum":
		pass("numbers", &n.Arguments[len(n.Arguments)-1])
	case "max", "min", "mean", "median", "abs", "ceil", "floor", "round", "log2":
		passAll("numbers", n.Arguments)
	default:
		if function, ok := lastArguments[n.Name]; ok {
			passAll(function, n.Arguments[1:])
		} else {
			passAll("plain", n.Arguments)
		}
	}
}
