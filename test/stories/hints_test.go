package stories

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
)

// Invariant 6: a command in a hint parses, and reaches no host outside the run.
const (
	hintDoesNotParse verdict = "6: a command in a hint does not parse"
	hintNamesNoHost  verdict = "6: a command in a hint names what is no host"
	hintReachesOut   verdict = "6: a command in a hint reaches a host outside the run"
	hintForgetsHost  verdict = "6: the hints leave out a host that has work left"
)

// commandStart matches where a hint's prose gives way to a command.
var commandStart = regexp.MustCompile(`(^|: |first |then )(sub [a-z]+( -|;|$| s\d)|sub run [a-z]+ -)`)

// hintLines returns the hints in what a command printed.
func hintLines(e *event) (lines []string) {
	for _, h := range e.report.allHosts() {
		lines = slices.Concat(lines, h.Hints, h.Warnings, []string{h.Error, h.Note})
	}
	text := e.Stderr
	if !e.has("--format") && e.verb != "export" {
		text += e.Stdout
	}
	return append(lines, strings.Split(text, "\n")...)
}

func (s *story) checkHints(e *event) {
	s.hints = nil
	for _, line := range hintLines(e) {
		for _, match := range commandStart.FindAllStringSubmatchIndex(line, -1) {
			text := line[match[4]:]
			if strings.Count(line[:match[4]], "(") > strings.Count(line[:match[4]], ")") { // it ends a remark
				text = strings.TrimSuffix(text, ")")
			}
			hint := s.readHint(text)
			s.checkReach(e, hint, line)
			s.hints = append(s.hints, hint)
		}
	}
	s.checkCover(e)
}

// checkCover is for a run that stopped: if a hint goes on with it, one must take the hosts that were not begun.
func (s *story) checkCover(e *event) {
	var covered []*host
	for _, hint := range s.hints {
		if hint.runsSteps() && hint.run == e.run && !hint.has("--allow") {
			covered = append(covered, s.chosenBy(hint)...)
		}
	}
	for _, each := range e.report.Hosts {
		if h := s.host(each.Name); each.Status == "not-started" && covered != nil && !slices.Contains(covered, h) && s.inInventory(h) {
			s.fail(hintForgetsHost, "%s", each.Name)
		}
	}
}

// blank stands for a value that a hint leaves to a variable of the operator's shell.
const blank = "to-be-filled-in"

func blankToFill(variable string) string {
	if variable == "IFS" {
		return ""
	}
	return blank
}

// readHint splits a command as a shell would, and has sub parse it without running it.
func (s *story) readHint(text string) command {
	var words []string
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			s.fail(hintDoesNotParse, "%s\n%v", text, err)
		}
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(statement.Redirs) == 0 {
			words, err = expand.Fields(&expand.Config{Env: expand.FuncEnviron(blankToFill)}, call.Args...)
		}
		if err != nil || len(words) < 2 {
			s.fail(hintDoesNotParse, "%s\n%v", text, err)
		}
		break
	}
	if line := shellWords(words...); !s.checkedHints[line] {
		s.tally["a hint was parsed"]++
		result, err := s.operator.Sub(append(slices.Clone(words[1:]), "--help"))
		s.must(err)
		if result.Exit != 0 {
			s.fail(hintDoesNotParse, "%s\n%s", text, result.Stderr)
		}
		s.checkedHints[line] = true
	}
	return s.parse(words[1:])
}

func (s *story) checkReach(e *event, hint command, line string) {
	for _, h := range s.chosenBy(hint) {
		if !slices.Contains(e.chosen, h) && !s.mayReachOut(e, hint, h) {
			s.fail(hintReachesOut, "%s\nreaches %s", line, h.Name)
		}
	}
}

// mayReachOut holds the one exception. By docs/reference/clusters.md, a fleet step or one that reads hosts looks beyond
// the run. Where that blocks it, a hint may query all hosts, or be for the one host that the message blames.
func (s *story) mayReachOut(e *event, hint command, h *host) bool {
	if !slices.ContainsFunc(s.stepsAtStake(e.command), (*site.Step).InvolvesOtherHosts) {
		return false
	}
	prose := regexp.MustCompile(`--limit \S+`).ReplaceAllString(e.Stdout+e.Stderr, "")
	named := slices.Contains(strings.Split(hint.value("--limit"), ","), h.Name)
	return hint.verb == "query" || named && regexp.MustCompile(h.Name+`\b`).MatchString(prose)
}

// followHint runs a command that the last one suggested. The operator is truthful,
// and says that a step is done only if one was cut short.
func (s *story) followHint(d dice.Dice) {
	hint, found := some(d, "hint", s.hints, func(hint command) bool {
		if strings.Contains(shellWords(hint.args...), blank) {
			return false
		}
		return !hint.has("--done") || !slices.ContainsFunc(s.chosenBy(hint), func(h *host) bool { return len(h.cutShort()) == 0 })
	})
	if found {
		s.tally["a hint was followed"]++
		s.note("# following the hint")
		s.run(hint)
	}
}
