package stories

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/stories/internal/site"
	"github.com/sub/sub/test/stories/internal/world"
)

const (
	// scriptVerb stands for an exported script that is run on a host.
	scriptVerb = "script"
	dryRunVerb = "run --dry-run"
)

// event is a command that has run, and what it did.
type event struct {
	command
	world.Result
	report report
	// chosen are the hosts that it was to act on, and cut whether a connection broke.
	chosen []*host
	cut    bool
	visits []visit
	// hooks holds the lines that a rollout's hooks wrote.
	hooks []string
}

// visit is what one command did to one host, by the host's own files.
type visit struct {
	*host
	loggedIn bool
	before   world.Snapshot
	journal  []journalLine
}

// report is what a command prints with --format json.
type report struct {
	harness.Report
	Required []harness.Report
	// Files are an estate's, and File is the name of one.
	Files    []report
	File, ID string
	Results  []struct {
		Host, Test string
		OK         bool
	}
}

// asOneFile gives an estate's report the shape of the main file's, with the other as a required one.
func (r report) asOneFile() report {
	for _, file := range r.Files {
		r.Results = append(r.Results, file.Results...)
		if strings.HasPrefix(file.File, "sub.") {
			r.Report = file.Report
		} else {
			r.Required = append(r.Required, file.Report)
		}
	}
	return r
}

func (r report) allHosts() []harness.HostReport {
	hosts := slices.Clone(r.Hosts)
	for _, required := range r.Required {
		hosts = append(hosts, required.Hosts...)
	}
	return hosts
}

// run runs a command, with a plan before and after one that runs steps, and checks the invariants.
func (s *story) run(c command) *event {
	s.loadTraps()
	var plan *event
	if c.runsSteps() {
		plan = s.sub(c.asPlan())
	}
	e := s.sub(c)
	hints := s.hints
	if c.runsSteps() && e.Exit == 0 {
		s.checkPlanned(plan, e)
		s.checkUpToDate(e)
		s.checkNothingLeft(e)
	}
	s.hints = hints
	return e
}

func (s *story) sub(c command) *event {
	s.note("$ sub %s", shellWords(c.args...))
	return s.observe(c, s.chosenBy(c), func() (world.Result, error) { return s.operator.Sub(c.args) })
}

func (s *story) runScript(export command, h *host, script string) {
	s.note("%s$ sh exported.sh", h.Name)
	export.verb, h.settled = scriptVerb, false
	s.observe(export, []*host{h}, func() (world.Result, error) { return s.operator.RunScript(h.Host, script) })
	if h.has(world.CutFile) { // a trap has left it, with no connection to cut
		s.touched(h, h.Remove(world.CutFile), "rm %s", world.CutFile)
	}
}

// observe gathers the evidence of one command, and checks what must hold after any.
func (s *story) observe(c command, chosen []*host, do func() (world.Result, error)) *event {
	e := &event{command: c, chosen: chosen}
	logins, hooks := map[*host]int{}, s.operator.Read(site.HookJournal)
	for _, h := range s.hosts {
		logins[h] = h.Logins()
		if c.runsSteps() {
			h.CutAfter(h.packetsToCut)
			h.packetsToCut = 0
		}
	}
	var err error
	e.Result, err = do()
	s.must(err)
	s.noteResult(e.Result)
	if c.value("--format") == "json" && e.Stdout != "" && json.Unmarshal([]byte(e.Stdout), &e.report) != nil {
		s.fail("the output is not JSON", "%s", e.Stdout)
	}
	e.report = e.report.asOneFile()
	s.noteRun(e)
	for _, h := range s.hosts {
		h.CutAfter(0)
		h.Settle()
		v := visit{host: h, loggedIn: h.Logins() > logins[h], before: h.files}
		if v.loggedIn || c.verb == scriptVerb {
			h.files = h.Snapshot()
			v.journal = h.readJournal()
		}
		if len(v.journal) > 0 {
			s.note("    # the journal of %s: %v", h.Name, v.journal)
		}
		if h.WasCut() {
			e.cut = true
			s.note("    # the link to %s broke", h.Name)
		}
		e.visits = append(e.visits, v)
	}
	e.hooks = slices.Collect(strings.Lines(strings.TrimPrefix(s.operator.Read(site.HookJournal), hooks)))
	s.count(e)

	s.checkTasksApart(e)
	s.checkOnceSteps(e)
	s.checkMarksKept(e)
	s.checkOrder(e)
	s.checkSecrets(e)
	s.checkOriginals(e)
	s.checkValues(e)
	s.checkHints(e)
	s.checkExit(e)
	return e
}

func (s *story) count(e *event) {
	s.tally[fmt.Sprintf("%s exited %d", e.verb, e.Exit)]++
	if e.estate {
		s.tally[fmt.Sprintf("%s of an estate exited %d", e.verb, e.Exit)]++
	}
	if e.cut {
		s.tally["a link broke"]++
	}
	for _, h := range e.report.allHosts() {
		if h.Reason != "" && (e.verb == "plan" || e.verb == dryRunVerb) {
			s.tally["a plan gave the reason "+h.Reason]++
		}
	}
}

// essentialEvents must each be in a run's tally. Without them, some check has judged nothing.
var essentialEvents = []string{
	"provision exited 0", "provision exited 1", "script exited 0", "adopt exited 0", "resolve exited 0",
	"a lock was checked", "a file was compared", "a secret was masked", "an original was saved", "a hint was followed",
	"run exited 0", "run exited 1", "an id was run again", "a command met another's mark", "an order was checked",
	"provision of an estate exited 0", "an unmanaged host was left alone",
}

// checkExit keeps the invariants from holding only because sub refuses everything.
func (s *story) checkExit(e *event) {
	dropped := slices.ContainsFunc(s.hosts, func(h *host) bool { return s.site.DropsUnreachable && h.Down() })
	switch {
	case e.doubtful || e.verb == scriptVerb:
	case e.Exit == 2 && !dropped: // --limit cannot name a host that was dropped
		s.fail("an ordinary command was refused", "sub %s", shellWords(e.args...))
	case e.Exit == 1 && e.runsSteps() && !s.troubled && !s.mayWait(e) && !s.taskMayBeRefused(e):
		s.fail("a run failed, though nothing had gone wrong", "sub %s", shellWords(e.args...))
	}
}

// mayWait reports whether the manual lets a run fail for what its steps need of other hosts, files or runs.
func (s *story) mayWait(e *event) bool {
	entangled := func(step *site.Step) bool { return step.InvolvesOtherHosts() || step.Scribbles != "" }
	if e.verb == "run" {
		return slices.ContainsFunc(s.stepsAtStake(e.command), (*site.Step).InvolvesOtherHosts)
	}
	return slices.ContainsFunc(s.site.Steps(), entangled) ||
		s.site.Base != nil && !e.has("--with-required") && !e.estate || !s.site.Main.Claims && !e.has("--claim")
}
