package changes

import (
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// comparison finds how a step differs from its last run on a host.
type comparison struct {
	bound *program.Binding
	step  *program.Step
	lock  lockfile.Lock
	past  runner.Past
	old   program.Manifest
}

func (f Finder) compareWith(last lockfile.Lock, past runner.Past, s *program.Step) comparison {
	return comparison{f.Bound, s, last, past, program.ParseManifest(past.Manifest)}
}

func unrecorded(note string) outcome.Cause {
	return outcome.Cause{Kind: outcome.CauseUnrecorded, Note: note}
}

// changeOf names the change of something that differs, given whether it was there and whether it is.
func changeOf(was, is bool) outcome.Change {
	switch {
	case !was:
		return outcome.WasAdded
	case !is:
		return outcome.WasRemoved
	}
	return outcome.WasChanged
}

func namesIn[A, B any](a map[string]A, b map[string]B) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// edits returns what differs of the things in the checksum.
func (c comparison) edits() (causes []outcome.Cause) {
	s, script := c.step, strings.TrimSpace(c.past.Script)
	if c.lock.Checksum == s.Checksum {
		return nil
	}
	now, known := s.Manifest(), c.past.HasScript && len(c.past.Script) < diffLimit
	sum := s.ChecksumWith(script)
	switch {
	case known && sum == c.lock.Checksum: // only the script differs
	case c.old.Checksum == program.Abridge(c.lock.Checksum):
		causes = c.definitions(c.old, now)
	case known && lockfile.Checksum(script, "", nil) == c.lock.Checksum: // it was only a script
		causes = c.definitions(program.Manifest{}, now)
	default:
		if causes = c.installedFiles(); len(causes) == 0 {
			causes = append(causes, unrecorded("its earlier files, modes, owners, shell, when, let and scope are not recorded in full"))
		}
	}
	switch {
	case !known:
		causes = append(causes, unrecorded("its earlier script is not recorded, or is too long to compare"))
	case script != s.Script:
		causes = append(causes, outcome.Cause{Kind: outcome.CauseScript, Change: outcome.WasChanged, Diff: c.scriptDiff(script)})
	}
	return causes
}

func (c comparison) scriptDiff(old string) string {
	ended := func(script string) string { return strings.TrimPrefix(script+"\n", "\n") }
	diff := unifiedDiff(ended(old), ended(c.step.Script))
	if c.bound.WithoutSecrets() && c.step.GivenSecrets() { // one may have stood in the script before it was made a secret
		lines := strings.Split(diff, "\n")
		for i, line := range lines {
			if strings.HasPrefix(line, "-") {
				lines[i] = "-(" + mayHoldSecrets + ")"
			}
		}
		diff = strings.Join(lines, "\n")
	}
	return recorded(diff)
}

// recorded returns what sub has kept in a ledger, or a text that holds it, as a sealed quote. A fleet's hosts share one copy.
func recorded(text string) string { return unique.Make(mask.Quoted(text).Recorded().Sealed()).Value() }

func (c comparison) definitions(old, now program.Manifest) (causes []outcome.Cause) {
	for _, name := range namesIn(old.Settings, now.Settings) {
		if before, after := old.Settings[name], now.Settings[name]; before != after {
			causes = append(causes, outcome.Cause{
				Kind: outcome.CauseSetting, Name: name, Change: changeOf(before != "", after != ""), Old: valueIf(before != "", before), New: valueIf(after != "", after),
			})
		}
	}
	modeGiven := map[string]bool{}
	for _, u := range c.bound.Uploads(c.step) {
		modeGiven[u.ListedAs()] = u.ModeGiven
	}
	for _, dest := range namesIn(old.Files, now.Files) {
		before, was := old.Files[dest]
		after, is := now.Files[dest]
		if cause := (outcome.Cause{Kind: outcome.CauseFile, Name: dest, Change: changeOf(was, is)}); before != after {
			if was && is {
				cause.Note = describeFileEdit(before, after, modeGiven[dest])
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

// describeFileEdit names what differs between two versions of a file.
func describeFileEdit(f, now program.KeptFile, modeGiven bool) string {
	var parts []string
	add := func(differs bool, what string) {
		if differs {
			parts = append(parts, what)
		}
	}
	add(f.Source != now.Source, "content")
	if now.Mode == "0644" && !modeGiven { // only a mode that is given opens a file up
		add(f.Mode != now.Mode, "no longer asks for mode "+f.Mode)
	} else {
		add(f.Mode != now.Mode, "mode "+f.Mode+" to "+now.Mode)
	}
	add(f.Owner != now.Owner, "owner or group")
	add(f.Template != now.Template, "whether it is a template")
	return strings.Join(parts, ", ")
}

// installedFiles goes by the hashes of what the step put in place, for want of a manifest.
func (c comparison) installedFiles() (causes []outcome.Cause) {
	if len(c.past.Installed) == 0 || c.lock.Adopted || c.lock.Skipped || c.lock.Elsewhere { // any record is of another version
		return nil
	}
	uploads := map[string]*program.Upload{}
	for _, u := range c.bound.Uploads(c.step) {
		uploads[u.Dest] = u
	}
	for _, dest := range namesIn(c.past.Installed, uploads) {
		hash, was := c.past.Installed[dest]
		u, is := uploads[dest]
		cause := outcome.Cause{Kind: outcome.CauseFile, Name: dest, Change: changeOf(was, is)}
		switch {
		case !was || !is:
		case u.Template && !c.bound.Runs(c.step), c.bound.Content(u).Hash == hash:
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
func (c comparison) inputs() (causes []outcome.Cause, differ bool) {
	now, whole := c.bound.InputsOf(c.step, c.bound.Host.Vars.Texts()), c.bound.Runs(c.step)
	switch {
	case whole && now.Digest() == c.lock.Inputs:
		return nil, false
	case c.lock.Inputs != "" && c.old.Inputs == program.Abridge(c.lock.Inputs):
	case c.lock.Inputs == program.NoInputs:
		c.old = program.Manifest{}
	case whole:
		return []outcome.Cause{unrecorded("its vars, secrets or templates have changed; their earlier values are not recorded")}, true
	default:
		return nil, false
	}
	var rendered []outcome.Cause
	for _, dest := range slices.Sorted(maps.Keys(c.old.Rendered)) {
		hash, isTemplate := now.Rendered[dest]
		edited := func(u *program.Upload) bool {
			return u.Dest == dest && program.Abridge(u.Source) != c.old.Files[u.ListedAs()].Source
		}
		if whole && isTemplate && hash != c.old.Rendered[dest] && !slices.ContainsFunc(c.bound.Uploads(c.step), edited) {
			rendered = append(rendered, outcome.Cause{Kind: outcome.CauseFile, Name: dest, Change: outcome.WasChanged, Note: "what its template reads"})
		}
	}
	causes, differ = c.vars(now, !whole || !maps.Equal(now.Rendered, c.old.Rendered))
	secrets := c.secrets(now, whole)
	return slices.Concat(causes, secrets, rendered), differ || whole || len(secrets) > 0
}

// vars compares those whose old values are known, and reports whether any that differs is an input.
func (c comparison) vars(now lockfile.Inputs, ofTemplates bool) (causes []outcome.Cause, differ bool) {
	texts, kept := c.bound.VarsOf(c.step, now)
	for _, name := range namesIn(c.old.Vars, kept) {
		before, was := c.old.Vars[name]
		after, is := kept[name]
		_, isLet := c.step.Let[name]
		_, known := c.bound.Choice(c.step).Vars[name]
		isInput := was && !before.ForTemplate || is && !after.ForTemplate
		if isLet && !known || !isInput && !ofTemplates || was && is && (before.Secret || before.Is(texts[name])) {
			continue
		}
		cause := outcome.Cause{Kind: outcome.CauseVar, Name: name, Change: changeOf(was, is)}
		switch {
		case before.Secret || after.Secret || slices.Contains(c.step.Secrets, name):
			cause.Note = mayHoldSecrets
		case was && c.bound.WithoutSecrets() && (!is || c.gainedSecret()): // it may since have been made a secret
			cause.Note = mayHoldSecrets
		case !before.Whole() || !after.Whole():
			cause.Note = "not shown: it is long, or is not text"
		default:
			cause.Old, cause.New = valueIf(was, recorded(before.Text)), valueIf(is, recorded(after.Text))
		}
		causes, differ = append(causes, cause), differ || isInput
	}
	return causes, differ
}

func (c comparison) gainedSecret() bool {
	return slices.ContainsFunc(c.step.Secrets, func(name string) bool { return !slices.Contains(c.old.Secrets, name) })
}

// secrets names those that the step has gained or lost, and with values, those that have changed.
func (c comparison) secrets(now lockfile.Inputs, withValues bool) (causes []outcome.Cause) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.old.Secrets, c.step.Secrets)))) {
		if was, is := slices.Contains(c.old.Secrets, name), slices.Contains(c.step.Secrets, name); was != is {
			causes = append(causes, outcome.Cause{Kind: outcome.CauseSecret, Name: name, Change: changeOf(was, is)})
		}
	}
	if !withValues {
		return causes
	} else if suspects := c.changedSecrets(now); len(suspects) > 0 {
		causes = append(causes, outcome.Cause{Kind: outcome.CauseSecret, Name: strings.Join(suspects, " or "), Change: outcome.WasChanged})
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
		case before.Whole():
			then.Vars[name] = before.Text
		case is && before.Secret:
			then.Vars[name], suspects = text, append(suspects, name)
		case is && before.Is(text):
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
