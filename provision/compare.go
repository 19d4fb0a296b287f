package provision

import (
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// comparison finds how a step differs from its last run on a host.
type comparison struct {
	bound *binding
	step  *step
	lock  lockfile.Lock
	past  runner.Past
	old   manifest
}

func compareWithLastRun(h *hostRun, s *step) (comparison, error) {
	past, err := h.conn.runner.Past(s.Name, diffLimit)
	return comparison{h.bound, s, h.ledger.LastRun(s.Name), past, parseManifest(past.Manifest)}, err
}

func unrecorded(note string) Cause { return Cause{Kind: CauseUnrecorded, Note: note} }

// changeOf is for something that is not the same.
func changeOf(was, is bool) Change {
	switch {
	case !was:
		return WasAdded
	case !is:
		return WasRemoved
	}
	return WasChanged
}

func namesIn[A, B any](a map[string]A, b map[string]B) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// edits returns what differs of the things in the checksum.
func (c comparison) edits() (causes []Cause) {
	s, script := c.step, strings.TrimSpace(c.past.Script)
	if c.lock.Checksum == s.checksum {
		return nil
	}
	now, known := s.definition(), c.past.HasScript && len(c.past.Script) < diffLimit
	sum := s.withScript(script).sum(s.summedFiles(), s.allRemovals())
	switch {
	case known && sum == c.lock.Checksum: // only the script differs
	case c.old.Checksum == abridge(c.lock.Checksum):
		causes = compareDefinitions(c.old, now)
	case known && lockfile.Checksum(script, "", nil) == c.lock.Checksum: // it was only a script
		causes = compareDefinitions(manifest{}, now)
	default:
		if causes = c.installedFiles(); len(causes) == 0 {
			causes = append(causes, unrecorded("its earlier files, modes, owners, shell, when, let and scope are not recorded in full"))
		}
	}
	switch {
	case !known:
		causes = append(causes, unrecorded("its earlier script is not recorded, or is too long to compare"))
	case script != s.Script:
		causes = append(causes, Cause{Kind: CauseScript, Change: WasChanged, Diff: c.scriptDiff(script)})
	}
	return causes
}

func (s *step) withScript(script string) *step {
	other := *s
	other.Script = script
	return &other
}

func (c comparison) scriptDiff(old string) string {
	ended := func(script string) string { return strings.TrimPrefix(script+"\n", "\n") }
	diff := unifiedDiff(ended(old), ended(c.step.Script))
	if c.bound.noSecrets && c.step.givenSecrets() { // one may have stood in the script before it was made a secret
		lines := strings.Split(diff, "\n")
		for i, line := range lines {
			if strings.HasPrefix(line, "-") {
				lines[i] = "-(" + mayHoldSecrets + ")"
			}
		}
		diff = strings.Join(lines, "\n")
	}
	return unique.Make(diff).Value() // one copy for a fleet
}

func compareDefinitions(old, now manifest) (causes []Cause) {
	for _, name := range namesIn(old.Settings, now.Settings) {
		if before, after := old.Settings[name], now.Settings[name]; before != after {
			causes = append(causes, Cause{
				Kind: CauseSetting, Name: name, Change: changeOf(before != "", after != ""), Old: valueIf(before != "", before), New: valueIf(after != "", after),
			})
		}
	}
	for _, dest := range namesIn(old.Files, now.Files) {
		before, was := old.Files[dest]
		after, is := now.Files[dest]
		if cause := (Cause{Kind: CauseFile, Name: dest, Change: changeOf(was, is)}); before != after {
			if was && is {
				cause.Note = before.differences(after)
			}
			causes = append(causes, cause)
		}
	}
	return causes
}

func valueIf(shown bool, text string) *string {
	if !shown {
		return nil
	}
	return &text
}

func (f keptFile) differences(now keptFile) string {
	var parts []string
	add := func(differs bool, what string) {
		if differs {
			parts = append(parts, what)
		}
	}
	add(f.Source != now.Source, "content")
	add(f.Mode != now.Mode, "mode "+f.Mode+" to "+now.Mode)
	add(f.Owner != now.Owner, "owner or group")
	add(f.Template != now.Template, "whether it is a template")
	return strings.Join(parts, ", ")
}

// installedFiles goes by the hashes of what the step put in place, for want of a manifest.
func (c comparison) installedFiles() (causes []Cause) {
	if len(c.past.Installed) == 0 || c.lock.Adopted || c.lock.Skipped || c.lock.Elsewhere { // any record is of another version
		return nil
	}
	uploads := map[string]*upload{}
	for _, u := range c.step.uploads {
		uploads[u.Dest] = u
	}
	for _, dest := range namesIn(c.past.Installed, uploads) {
		hash, was := c.past.Installed[dest]
		u, is := uploads[dest]
		cause := Cause{Kind: CauseFile, Name: dest, Change: changeOf(was, is)}
		switch {
		case !was || !is:
		case u.Template && !c.bound.runs(c.step), c.bound.content(u).hash == hash:
			continue
		case u.Template:
			cause.Note = "the template, or what it reads"
		default:
			cause.Note = "content"
		}
		causes = append(causes, cause)
	}
	return causes
}

// inputs returns what differs of the things in the digest of inputs, as far as they
// are known. It also reports whether that digest must then differ.
func (c comparison) inputs() (causes []Cause, differ bool) {
	now, whole := c.bound.inputsOf(c.step, c.bound.host.Vars.Env()), c.bound.runs(c.step)
	switch {
	case whole && now.Digest() == c.lock.Inputs:
		return nil, false
	case c.lock.Inputs != "" && c.old.Inputs == abridge(c.lock.Inputs):
	case c.lock.Inputs == noInputs:
		c.old = manifest{}
	case whole:
		return []Cause{unrecorded("its vars, secrets or templates have changed; their earlier values are not recorded")}, true
	default:
		return nil, false
	}
	var rendered []Cause
	for _, dest := range slices.Sorted(maps.Keys(c.old.Rendered)) {
		hash, isTemplate := now.Rendered[dest]
		edited := func(u *upload) bool { return u.Dest == dest && abridge(u.Source) != c.old.Files[dest].Source }
		if whole && isTemplate && hash != c.old.Rendered[dest] && !slices.ContainsFunc(c.step.uploads, edited) {
			rendered = append(rendered, Cause{Kind: CauseFile, Name: dest, Change: WasChanged, Note: "what its template reads"})
		}
	}
	causes, differ = c.vars(now, !whole || !maps.Equal(now.Rendered, c.old.Rendered))
	secrets := c.secrets(now, whole)
	return slices.Concat(causes, secrets, rendered), differ || whole || len(secrets) > 0
}

// vars compares those whose old values are known, and reports whether any that differs is an input.
func (c comparison) vars(now lockfile.Inputs, ofTemplates bool) (causes []Cause, differ bool) {
	texts, kept := c.bound.varsOf(c.step, now)
	for _, name := range namesIn(c.old.Vars, kept) {
		before, was := c.old.Vars[name]
		after, is := kept[name]
		_, isLet := c.step.Let[name]
		_, known := c.bound.choices[c.step].vars[name]
		isInput := was && !before.ForTemplate || is && !after.ForTemplate
		if isLet && !known || !isInput && !ofTemplates || was && is && (before.Secret || before.is(texts[name])) {
			continue
		}
		cause := Cause{Kind: CauseVar, Name: name, Change: changeOf(was, is)}
		switch {
		case before.Secret || after.Secret || slices.Contains(c.step.Secrets, name):
			cause.Note = mayHoldSecrets
		case was && c.bound.noSecrets && (!is || c.gainedSecret()): // it may since have been made a secret
			cause.Note = mayHoldSecrets
		case !before.whole() || !after.whole():
			cause.Note = "not shown: it is long, or is not text"
		default:
			cause.Old, cause.New = valueIf(was, before.Text), valueIf(is, after.Text)
		}
		causes, differ = append(causes, cause), differ || isInput
	}
	return causes, differ
}

func (c comparison) gainedSecret() bool {
	return slices.ContainsFunc(c.step.Secrets, func(name string) bool { return !slices.Contains(c.old.Secrets, name) })
}

// secrets names those that the step has gained or lost, and with values, those that have changed.
func (c comparison) secrets(now lockfile.Inputs, withValues bool) (causes []Cause) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.old.Secrets, c.step.Secrets)))) {
		if was, is := slices.Contains(c.old.Secrets, name), slices.Contains(c.step.Secrets, name); was != is {
			causes = append(causes, Cause{Kind: CauseSecret, Name: name, Change: changeOf(was, is)})
		}
	}
	if !withValues {
		return causes
	} else if suspects := c.changedSecrets(now); len(suspects) > 0 {
		causes = append(causes, Cause{Kind: CauseSecret, Name: strings.Join(suspects, " or "), Change: WasChanged})
	}
	return causes
}

// changedSecrets returns the secrets and secret vars, if one of them must have changed. The
// ledger has nothing of them but the digest, so it sums the old inputs with today's secrets.
func (c comparison) changedSecrets(now lockfile.Inputs) (suspects []string) {
	then := lockfile.Inputs{Rendered: c.old.Rendered, Secrets: map[string]string{}, Vars: map[string]string{}}
	for _, name := range c.old.Secrets {
		value, is := now.Secrets[name]
		if !is {
			return nil
		}
		then.Secrets[name], suspects = value, append(suspects, name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.old.Vars)) {
		text, is := now.Vars[name]
		switch before := c.old.Vars[name]; {
		case before.ForTemplate:
		case before.whole():
			then.Vars[name] = before.Text
		case is && before.Secret:
			then.Vars[name], suspects = text, append(suspects, name)
		case is && before.is(text):
			then.Vars[name] = text
		default:
			return nil
		}
	}
	if then.Digest() == c.lock.Inputs {
		return nil
	}
	return suspects
}
