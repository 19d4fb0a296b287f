package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/shellsyntax"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

func (b *builder) buildProvision(table *document.Node) {
	b.ProvisionFlags = b.options(table.Get("opts"))
	b.Provision = &provision.Spec{
		Generation: table.Text("gen"), Claim: table.Boolean("claim"), Sudo: table.Boolean("sudo"), StateDir: ledgerDir(table), Layer: table.Text("layer"),
		RebootCommand: b.script("reboot_command", table.Get("reboot_command")), RebootTimeout: table.Duration("reboot_timeout"), Dir: b.Dir, FS: b.FS,
		Facts: b.Facts, Confined: b.confined,
	}
	b.steps = table.List("cmds")
	b.Provision.Steps = b.buildSteps(b.steps)
	if rollout := table.Get("rollout"); rollout != nil {
		b.buildRollout(rollout)
	}
}

func (b *builder) buildSteps(steps []*document.Node) (built []provision.StepSpec) {
	if len(steps) > document.MaxSteps {
		b.mistakes.Add(steps[document.MaxSteps].At, "%w", document.ErrTooManySteps)
		return nil
	}
	names := map[string]*document.Node{}
	for _, step := range steps {
		name := step.Get("name")
		folded := strings.ToLower(step.Text("name"))
		if first := names[folded]; first != nil {
			b.mistakes.Add(name.At, "the step name %s is taken by %s %s; letter case makes no difference", name.Describe(), first.Describe(), first.At.Where())
		}
		names[folded] = name
		built = append(built, b.buildStep(step))
	}
	return built
}

func (b *builder) buildStep(table *document.Node) provision.StepSpec {
	what := "step " + table.Text("name")
	step := provision.StepSpec{
		Name: table.Text("name"), Shell: b.command(table.Get("shell")), Secrets: table.Texts("secrets"),
		Timeout: table.Duration("timeout"), Retries: table.Integer("retries"), Repeatable: table.Boolean("repeatable"),
		Probe: b.script(what+": probe", table.Get("probe")), Reboot: table.Boolean("reboot"), Accepts: table.Texts("accepts"),
		RetryDelay: table.Duration("retry_delay"), Tolerant: !table.Boolean("strict"), Vars: table.Texts("vars"),
	}
	for _, file := range table.List("files") {
		step.Files = append(step.Files, b.buildFile(what, file))
	}
	b.buildConditions(&step, table)
	step.NoInputsWarning, step.NoCloneWarning = b.putToRest(table, "warn_inputs"), b.putToRest(table, "warn_clone")
	before := len(b.mistakes)
	body := b.stepScript(what, table)
	body.shell, body.step = step.Shell, table
	b.scripts, step.Script = append(b.scripts, body), body.text
	if strings.TrimSpace(step.Script) == "" && len(step.Files) == 0 && len(step.Accepts) == 0 && len(b.mistakes) == before {
		b.mistakes.Add(table.At, "%s has nothing to do: give it a cmd, a script or files", what)
	}
	if step.Probe != "" && strings.TrimSpace(step.Probe) == "" {
		b.mistakes.Add(table.Get("probe").At, "%s has a probe that is blank", what)
	} else if step.Probe != "" && !step.Repeatable {
		b.mistakes.Add(table.Get("probe").At, "%s has a probe, which only a step with repeatable = true can", what)
	}
	if table.Boolean("probe_self") {
		b.probeItself(&step, table)
	}
	b.checkListedSecrets(what, table)
	b.buildWith(&step, table)
	return step
}

// misreadProbeVar matches where it is compared with a word, or is run as true and false are.
var misreadProbeVar = regexp.MustCompile(`\$\{?SUB_PROBE\b[^\s]* +(==?|!=) +["']?[A-Za-z]|(?m:^|\b(if|while)|[!;&|])[ \t]*"?\$\{?SUB_PROBE\}?"?[ \t]*(;|&&|\|\|)`)

// probeItself refuses a script that would not know itself for a probe, and so change a host during a plan.
func (b *builder) probeItself(step *provision.StepSpec, table *document.Node) {
	at, runner := table.Get("probe_self").At, shellsyntax.InterpreterOf(step.Script, step.Shell)
	script, own := withoutComments(step.Script), cmp.Or(table.Get("cmd"), table.Get("script"))
	switch reads := slices.Contains(shellvar.Read(script), provision.ProbeVar); {
	case step.Probe != "":
		b.mistakes.Add(at, "step %s has both a probe and probe_self", step.Name)
	case !reads && own != nil && table.Get("use") != nil && own.At.File != at.File:
		b.mistakes.Add(own.At, "step %s: this would take the place of the script of %s; to run something after a recipe, give it a step of its own", step.Name, table.Text("use"))
	case misreadProbeVar.MatchString(script):
		b.mistakes.Add(at, `step %s: %s is 1 or empty, so a plan would make the changes; ask for it with [ -n "$%[2]s" ]`, step.Name, provision.ProbeVar)
	case len(runner) > 0 && !slices.Contains([]string{"sh", "dash", "ash", "bash"}, runner.Shell()):
		b.mistakes.Add(at, "step %s has probe_self, and a probe is run by bash or sh, not by %s", step.Name, strings.Join(runner, " "))
	case !reads:
		b.mistakes.Add(at, "step %s has probe_self, and its script does not read $%s, so a plan would make its changes; to do without a probe, write probe_self = false", step.Name, provision.ProbeVar)
	}
	step.Probe, step.ProbesItself = lockfile.Normalize(step.Script), true
}

func (b *builder) buildFile(what string, table *document.Node) provision.FileSpec {
	file := provision.FileSpec{
		Source: table.Text("src"), Dest: table.Text("dest"), Mode: table.Text("mode"), Owner: asText(table.Get("owner")), Group: asText(table.Get("group")),
		Template: table.Boolean("template"), Validate: b.script(what+": validate", table.Get("validate")),
		Inline: table.Get("content") != nil, Content: table.Text("content"), Secret: table.Text("secret"),
		Exclude: strings.Join(table.Texts("exclude"), "\n"), SendIgnored: table.Boolean("send_ignored"),
		Prune: table.Boolean("prune"), Absent: table.Boolean("absent"), Each: table.Text("each"),
	}
	file.DestIsTemplate = file.Template && !table.Boolean("literal") && templateAction.MatchString(file.Dest)
	if table.Get("diff") != nil {
		file.Diff = new(table.Boolean("diff"))
	}
	switch {
	case file.Source == "" && !file.Inline && file.Secret == "" && !file.Absent:
		b.mistakes.Add(table.At, "%s: a file needs a src, content, secret or absent = true", what)
	case file.Secret != "" && (file.Inline || file.Source != "" || file.Template):
		b.mistakes.Add(table.At, "%s: a file with a secret is that secret's exact bytes, so it has no src, content or template", what)
	case file.Each != "" && !file.DestIsTemplate:
		b.mistakes.Add(table.Get("each").At, "%s: each needs template = true, and a dest that reads the item, such as /etc/app/{{ .item }}.conf", what)
	case file.Absent && file != provision.FileSpec{Dest: file.Dest, Absent: true, Template: file.DestIsTemplate, DestIsTemplate: file.DestIsTemplate, Each: file.Each}:
		b.mistakes.Add(table.At, "%s: a file with absent = true has a dest, and no other key but template and each, for a dest that is a template", what)
	case file.Inline && file.Source != "":
		b.mistakes.Add(table.At, "%s: a file has a src or content, not both", what)
	}
	return file
}

func (b *builder) checkListedSecrets(what string, table *document.Node) {
	for _, name := range listedSecrets(table) {
		if secret := name.AsText(); b.anySecret && b.root.Get("secrets").Get(secret) == nil && !slices.Contains(b.Supplied, secret) {
			b.checkName(secret, name)
			b.Supplied = append(b.Supplied, secret)
		}
		if slices.Contains(b.Supplied, name.AsText()) {
			continue
		}
		if secrets := b.root.Get("secrets"); secrets == nil {
			b.mistakes.Add(name.At, "%s lists the secret %s, and there is no [secrets] table", what, name.Describe())
		} else if secrets.Get(name.AsText()) == nil {
			b.mistakes.Add(name.At, "%s lists %s, which is not in [secrets]%s", what, name.Describe(), suggest.Hint(name.AsText(), secrets.Names()))
		}
	}
}

// putToRest reports whether a step has turned off a warning, which only a once-step gives.
func (b *builder) putToRest(step *document.Node, key string) bool {
	if !step.Boolean(key) && step.Boolean("repeatable") {
		b.mistakes.Add(step.Get(key).At, "step %s has %s = false, which is for a once-step; a repeatable step runs again instead of warning", step.Text("name"), key)
	}
	return !step.Boolean(key)
}

func asText(value *document.Node) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value.Value)
}

func (b *builder) stepScript(what string, table *document.Node) script {
	command, file := table.Get("cmd"), table.Get("script")
	if file == nil {
		return newScript(what, command)
	}
	if command != nil {
		b.mistakes.Add(file.At, "%s has both a cmd and a script", what)
	}
	name := file.AsText()
	text, err := readText(b.folder(), name)
	if err != nil {
		b.mistakes.Add(file.At, "%s: script %w", what, err)
	}
	b.noteText(text)
	return script{what: what, text: text, at: Position{File: name, Line: 1}, linesMatch: true}
}

func (b *builder) buildRollout(table *document.Node) {
	rollout := &provision.Rollout{
		MaxFailures: table.Integer("max_failures"), VerifyTimeout: table.Duration("verify_timeout"), Pause: table.Duration("pause"),
		Before: b.script("before", table.Get("before")), After: b.script("after", table.Get("after")), HookTimeout: table.Duration("hook_timeout"),
	}
	for _, size := range table.List("batches") {
		number, percent := strings.CutSuffix(asText(size), "%")
		batch := provision.Batch{Percent: percent}
		batch.Size, _ = strconv.Atoi(number) // checked against the schema
		rollout.Batches = append(rollout.Batches, batch)
	}
	if batches := table.Get("batches"); batches != nil && len(batches.Items) == 0 {
		b.mistakes.Add(batches.At, "batches is empty; give it a size, such as [1]")
	}
	b.Provision.Rollout, b.Verify = rollout, b.verification(table)
}

func (b *builder) verification(table *document.Node) *query.Suite {
	if len(b.Tests.Names()) < len(b.root.Get("test").Names()) { // those mistakes come first
		return nil
	}
	at := table.Get("verify").At
	if table.Boolean("verify") {
		suite := b.Tests.HostTests()
		if len(suite.Names()) == 0 {
			b.mistakes.Add(at, "verify = true, and [test] has no test that concerns one host")
		}
		return suite
	}
	names := table.Texts("verify")
	if len(names) == 0 {
		return nil
	}
	suite, err := b.Tests.Only(names)
	if err != nil {
		b.mistakes.Add(at, "verify: %w", err)
	}
	return suite
}

// listedSecrets returns those that a step lists, and those that its files are.
func listedSecrets(n *document.Node) []*document.Node {
	names := slices.Clone(n.List("secrets"))
	for _, file := range n.List("files") {
		if name := file.Get("secret"); name != nil {
			names = append(names, name)
		}
	}
	return names
}
