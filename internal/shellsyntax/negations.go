package shellsyntax

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// IdleNegations returns the lines of each "! command" whose result nothing reads. Not even -e stops at one.
func IdleNegations(file *syntax.File) (lines []int) {
	var idle []*syntax.Stmt
	for node := range syntax.Preorder(file) {
		for _, list := range listsOf(node) {
			for i := 1; i < len(list); i++ {
				if !readsStatus(list[i]) {
					idle = append(idle, finalNegations(list[i-1:i])...)
				}
			}
		}
		// Each round of a loop hides the one before.
		switch loop := node.(type) {
		case *syntax.ForClause:
			idle = append(idle, finalNegations(loop.Do)...)
		case *syntax.WhileClause:
			idle = append(idle, finalNegations(loop.Do)...)
		}
	}
	for _, statement := range idle {
		lines = append(lines, int(statement.Pos().Line()))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// listsOf returns a node's lists of statements that run one after another.
func listsOf(node syntax.Node) [][]*syntax.Stmt {
	switch node := node.(type) {
	case *syntax.File:
		return [][]*syntax.Stmt{node.Stmts}
	case *syntax.Block:
		return [][]*syntax.Stmt{node.Stmts}
	case *syntax.Subshell:
		return [][]*syntax.Stmt{node.Stmts}
	case *syntax.CaseItem:
		return [][]*syntax.Stmt{node.Stmts}
	case *syntax.IfClause:
		return [][]*syntax.Stmt{node.Cond, node.Then}
	case *syntax.WhileClause:
		return [][]*syntax.Stmt{node.Cond, node.Do}
	case *syntax.ForClause:
		return [][]*syntax.Stmt{node.Do}
	}
	return nil
}

// finalNegations returns the negated statements from which a list may take its status.
// Those in a subshell are left out, since -e does stop at its status.
func finalNegations(list []*syntax.Stmt) (found []*syntax.Stmt) {
	if len(list) == 0 {
		return nil
	}
	last := list[len(list)-1]
	if last.Negated {
		return []*syntax.Stmt{last}
	}
	switch command := last.Cmd.(type) {
	case *syntax.BinaryCmd:
		if !IsPipe(command) {
			return finalNegations([]*syntax.Stmt{command.Y})
		}
	case *syntax.Block:
		return finalNegations(command.Stmts)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			found = append(found, finalNegations(branch.Then)...)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			found = append(found, finalNegations(item.Stmts)...)
		}
	}
	return found
}

// readsStatus reports whether a statement starts by reading $?, as a bare exit or return does too.
func readsStatus(statement *syntax.Stmt) bool {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 1 && slices.Contains([]string{"exit", "return"}, call.Args[0].Lit()) {
		return true
	}
	var first *syntax.Stmt // the innermost so far; any that follows it has another status to read
	for node := range syntax.Preorder(statement) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if first != nil && !first.End().After(node.Pos()) {
				return false
			}
			first = node
		case *syntax.ParamExp:
			if node.Param != nil && node.Param.Value == "?" {
				return true
			}
		}
	}
	return false
}
