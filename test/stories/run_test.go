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

// scriptVerb stands for an exported script that is run on a host.
const scriptVerb = "script"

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
	Results  []struct {
		Host, Test string
		OK         bool
	}
}

func (r report) allHosts() []harness.HostReport {
	hosts := slices.Clone(r.Hosts)
	for _, required := range r.Required {
		hosts = append(hosts, required.Hosts...)
	}
	return hosts
}

// run runs a command, with a plan before and after a provision, and checks the invariants.
func (s *story) run(c command) *event {
	s.loadTraps()
	var plan *event
	if c.verb == "provision" {
		plan = s.sub(c.asPlan())
	}
	e := s.sub(c)
	hints := s.hints
	if c.verb == "provision" && e.Exit == 0 {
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
		if logins[h] = h.Logins(); c.verb == "provision" {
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

	s.checkOnceSteps(e)
	s.checkSecrets(e)
	s.checkOriginals(e)
	s.checkValues(e)
	s.checkHints(e)
	s.checkExit(e)
	return e
}

func (s *story) count(e *event) {
	s.tally[fmt.Sprintf("%s exited %d", e.verb, e.Exit)]++
	if e.cut {
		s.tally["a link broke"]++
	}
	for _, h := range e.report.allHosts() {
		if h.Reason != "" && e.verb == "plan" {
			s.tally["a plan gave the reason "+h.Reason]++
		}
	}
}

// essentialEvents must each be in a run's tally. Without them, some check has judged nothing.
var essentialEvents = []string{
	"provision exited 0", "provision exited 1", "script exited 0", "adopt exited 0", "resolve exited 0",
	"a lock was checked", "a file was compared", "a secret was masked", "an original was saved", "a hint was followed",
}

// checkExit keeps the invariants from holding only because sub refuses everything.
func (s *story) checkExit(e *event) {
	dropped := slices.ContainsFunc(s.hosts, func(h *host) bool { return s.site.DropsUnreachable && h.Down() })
	switch {
	case e.doubtful || e.verb == scriptVerb:
	case e.Exit == 2 && !dropped: // --limit cannot name a host that was dropped
		s.fail("an ordinary command was refused", "sub %s", shellWords(e.args...))
	case e.Exit == 1 && e.verb == "provision" && !s.troubled && !s.mayWait(e):
		s.fail("provision failed, though nothing had gone wrong", "sub %s", shellWords(e.args...))
	}
}

// mayWait reports whether the manual lets a run fail for what its steps need of other hosts, files or runs.
func (s *story) mayWait(e *event) bool {
	entangled := func(step *site.Step) bool { return step.InvolvesOtherHosts() || step.Scribbles != "" }
	return slices.ContainsFunc(s.site.Steps(), entangled) ||
		s.site.Base != nil && !e.has("--with-required") || !s.site.Main.Claims && !e.has("--claim")
}
