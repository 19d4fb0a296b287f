package render

import (
	"strconv"
	"text/template"
	"text/template/parse"
)

// Go's templates print any value somehow, and take any text that is not empty for true. So
// what an action prints, and what it takes for a condition, is first passed through one of these.
const (
	printGuard     = "_print"
	conditionGuard = "_condition"
	presenceGuard  = "_presence"
)

var actionGuards = template.FuncMap{
	printGuard:     namingSource(printable),
	conditionGuard: namingSource(condition),
	presenceGuard:  namingSource(presence),
}

// guardError is about a piece of the template that gave a value which does not suit.
type guardError struct {
	source string
	err    error
}

func (e *guardError) Error() string { return e.source + ": " + e.err.Error() }
func (e *guardError) Unwrap() error { return e.err }

func namingSource(check func(any) (any, error)) func(source string, v any) (any, error) {
	return func(source string, v any) (any, error) {
		checked, err := check(v)
		if err != nil {
			return nil, &guardError{source, err}
		}
		return checked, nil
	}
}

// addGuards rewrites a parsed template, in place.
func addGuards(nodes ...parse.Node) {
	for _, node := range nodes {
		switch node := node.(type) {
		case *parse.ListNode:
			if node != nil {
				addGuards(node.Nodes...)
			}
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				guardPipe(node.Pipe, printGuard)
			} else {
				addGuards(node.Pipe)
			}
		case *parse.IfNode:
			guardPipe(node.Pipe, conditionGuard)
			addGuards(node.List, node.ElseList)
		case *parse.WithNode:
			guardPipe(node.Pipe, presenceGuard)
			addGuards(node.List, node.ElseList)
		case *parse.RangeNode:
			addGuards(node.Pipe, node.List, node.ElseList)
		case *parse.TemplateNode:
			addGuards(node.Pipe)
		case *parse.ChainNode:
			addGuards(node.Node)
		case *parse.PipeNode:
			for i := 0; node != nil && i < len(node.Cmds); i++ {
				guardOperands(node.Cmds[i], i > 0)
			}
		}
	}
}

func guardPipe(pipe *parse.PipeNode, guard string) {
	last := guardCommand(guard, &parse.PipeNode{Pos: pipe.Pos, Cmds: pipe.Cmds})
	addGuards(pipe)
	pipe.Cmds = append(pipe.Cmds, last)
}

func guardCommand(guard string, source parse.Node) *parse.CommandNode {
	at, text := source.Position(), source.String()
	name := &parse.StringNode{NodeType: parse.NodeString, Pos: at, Quoted: strconv.Quote(text), Text: text}
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: []parse.Node{parse.NewIdentifier(guard).SetPos(at), name}}
}

// guardOperands guards those of "and" and "or", which no helper could replace, since they stop
// at the first that settles them. The last is only passed on.
func guardOperands(command *parse.CommandNode, piped bool) {
	function, _ := command.Args[0].(*parse.IdentifierNode)
	for i, operand := range command.Args {
		if function == nil || function.Ident != "and" && function.Ident != "or" || i == 0 || i == len(command.Args)-1 && !piped {
			addGuards(operand)
			continue
		}
		guard := guardCommand(conditionGuard, operand)
		addGuards(operand)
		guard.Args = append(guard.Args, operand)
		command.Args[i] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: guard.Pos, Cmds: []*parse.CommandNode{guard}}
	}
}
