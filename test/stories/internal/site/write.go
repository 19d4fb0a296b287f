package site

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// What the hooks of a rollout read and write, within the operator's folder.
const (
	// HookJournal gets "before HOST" and "after HOST". In a task, each line begins with "TASK/ID ".
	HookJournal = "hooks"
	// StuckPrefix and a host's name make a file that fails its after hook.
	StuckPrefix = "stuck."
)

// Access is how the hosts are reached.
type Access struct {
	// Addresses are by host name, and all have one Port.
	Addresses            map[string]string
	Port                 int
	Identity, KnownHosts string
	Account              Account
	// HasOpenSSH is whether there is an ssh to be the client.
	HasOpenSSH bool
}

// Account is the one that runs the steps.
type Account struct {
	User, Group string
	UID, GID    int
}

// Written is a site, spelt out.
type Written struct {
	// Sources are by their paths within the operator's folder.
	Sources map[string]Source
	Env     map[string]string
	// Flags name the main file, and give it its --var.
	Flags []string
	// EstateFlags, if set, do the same through an estate.
	EstateFlags []string
	// OpenSSH is whether ssh must be on PATH.
	OpenSSH bool
	// Trees are the files that sub loads.
	Trees []tree.Table
}

// Source is a file of the operator's.
type Source struct {
	Text    string
	Private bool
}

type writer struct {
	*Site
	Access
	Written
}

// Write spells the site out.
func (s *Site) Write(access Access) Written {
	w := &writer{Site: s, Access: access, Written: Written{Sources: map[string]Source{}, Env: map[string]string{}}}
	if w.inCUE() {
		w.Flags = []string{"-f", w.fileName(s.Main)}
	}
	vars, given := w.vars()
	collect := w.inventory(given)
	for _, file := range s.Files() {
		t := keys{Table: tree.Table{"ssh": w.ssh(), "collect": collect, "vars": vars, "provision": w.provision(file)}}
		t.Table["query"], t.Table["test"] = w.facts(file), w.tests()
		secrets := w.secrets(file)
		t.setIf(len(secrets) > 0, "secrets", secrets)
		t.setIf(len(file.Tasks) > 0, "task", w.tasks(file))
		w.addFile(w.fileName(file), t.Table)
	}
	w.estate()
	return w.Written
}

func (s *Site) inCUE() bool { return s.Spelling.Chance("cue", 10) }

func (w *writer) fileName(file *File) string {
	if w.inCUE() {
		return file.Name + ".cue"
	}
	return file.Name + ".toml"
}

// addFile makes a file for sub to load, and returns its path.
func (w *writer) addFile(path string, file tree.Table) tree.Text {
	w.Trees = append(w.Trees, file)
	return w.add(path, w.spell(file, strings.HasSuffix(path, ".cue")))
}

func (w *writer) spell(file tree.Table, inCUE bool) string {
	if w.Spelling.Chance("defaults", 20) {
		file = tree.WithDefaults(file, func(path string) bool { return w.Spelling.Chance(path, 30) })
	}
	if inCUE {
		return tree.CUE(file)
	} else if w.Spelling.Chance("crlf", 5) {
		return "\ufeff" + strings.ReplaceAll(tree.TOML(file), "\n", "\r\n")
	}
	return tree.TOML(file)
}

// add makes a file, and returns its path.
func (w *writer) add(path, text string) tree.Text {
	w.Sources[path] = Source{Text: text}
	return tree.Text(path)
}

// keys is a table that is being filled in.
type keys struct {
	tree.Table
	dice dice.Dice
}

func (k keys) setIf(wanted bool, key string, value tree.Node) {
	if wanted {
		k.Table[key] = value
	}
}

// maybe gives the key one of the values about that often, and reports whether it did.
func (k keys) maybe(percent int, key string, values ...tree.Node) bool {
	wanted := k.dice.Chance(key, percent)
	k.setIf(wanted, key, dice.Pick(k.dice, "value of "+key, values...))
	return wanted
}

func (w *writer) ssh() tree.Table {
	t := keys{tree.Table{"reconnect": tree.Text("300ms")}, w.settings.In("ssh")}
	opts := "-F /dev/null -o IdentitiesOnly=yes -o IdentityAgent=none -o GlobalKnownHostsFile=/dev/null -o UserKnownHostsFile=" + w.KnownHosts
	opts += " -o KexAlgorithms=curve25519-sha256" // the quickest
	if !t.maybe(50, "identity", tree.Text(w.Identity)) {
		opts += " -i " + w.Identity
	}
	t.Table["opts"] = tree.Texts(opts)
	t.setIf(!w.portInInventory(), "port", tree.Int(w.Port))
	t.maybe(20, "user", tree.Text(w.Account.User))
	t.maybe(20, "parallel", tree.Int(1), tree.Int(2))
	t.maybe(20, "timeout", tree.Text("1m"))
	t.maybe(10, "shell", tree.Text("sh"))
	t.maybe(3, "wait", tree.Text("100ms"))
	t.maybe(10, "sudo_command", tree.Text("doas"), tree.Text("sudo"))
	if t.maybe(3, "client", tree.Text("builtin"), tree.Text("openssh")) && !w.HasOpenSSH {
		t.Table["client"] = tree.Text("builtin")
	}
	w.OpenSSH = t.Table["client"] == tree.Text("openssh")
	return t.Table
}

func (w *writer) provision(file *File) tree.Table {
	t := keys{tree.Table{"gen": tree.Text(file.Gen), "state_dir": tree.Text("~/" + file.StateDir), "cmds": w.cmds(file.Steps)}, w.settings.In(file.Name)}
	t.setIf(file.Layer != "", "layer", tree.Text(file.Layer))
	t.setIf(!file.Claims, "claim", tree.Bool(false))
	if file == w.Main && w.Base != nil {
		t.Table["requires"] = tree.Texts(w.fileName(w.Base))
	}
	t.maybe(4, "sudo", tree.Bool(true))
	t.maybe(8, "opts", tree.Texts("-4"))
	if file.Rolls {
		t.Table["rollout"] = w.rollout(file, t.dice.In("rollout"))
	}
	return t.Table
}

func (w *writer) rollout(file *File, d dice.Dice) tree.Table {
	t := keys{tree.Table{}, d}
	t.maybe(60, "batches", tree.List{tree.Int(2)}, tree.List{tree.Int(1), tree.Text("100%")}, tree.Texts("50%"))
	t.setIf(file.ToleratesFailure, "max_failures", tree.Int(1))
	t.maybe(30, "pause", tree.Text("1ms"))
	if t.maybe(30, "verify", tree.Texts("up"), tree.Bool(w.Tested == nil)) && t.Table["verify"] != tree.Bool(false) {
		t.maybe(50, "verify_timeout", tree.Text("50s"))
	}
	if file.Hooks {
		const task = "${SUB_TASK:+$SUB_TASK/$SUB_TASK_ID }"
		t.Table["before"] = tree.Text(fmt.Sprintf(`echo "%sbefore $SUB_HOST" >>%s`, task, HookJournal))
		t.Table["after"] = tree.Text(fmt.Sprintf(`[ ! -e "%s$SUB_HOST" ]; echo "%safter $SUB_HOST" >>%s`, StuckPrefix, task, HookJournal))
		t.maybe(30, "hook_timeout", tree.Text("1m"))
	}
	return t.Table
}

func fact(cmd, kind string) tree.Table {
	return tree.Table{"cmd": tree.Text(cmd), "type": tree.Text(kind)}
}

func (s *Site) factNeedsSudo() bool { return s.settings.In("alive").Chance("sudo", 5) }

func (w *writer) facts(file *File) tree.Table {
	alive := keys{fact("true", "ok"), w.settings.In("alive")}
	alive.setIf(w.factNeedsSudo(), "sudo", tree.Bool(true))
	alive.maybe(20, "timeout", tree.Text("1m"))
	t := keys{tree.Table{"alive": alive.Table, "seen_rack": fact(`echo "$rack"`, "int")}, w.settings.In("query")}
	t.maybe(10, "greeting", tree.Text(`printf %s "$motd"`), fact(`printf %s "$motd"`, "string"))
	t.maybe(15, "other", fact(`echo "$ratio"`, "float"), fact(`echo "$admin"`, "json"), fact("echo a; echo b", "lines"))
	for _, step := range file.Steps {
		t.setIf(step.UntilDone, "has_"+step.Name, fact("[ -e "+step.Effect()+" ]", "ok"))
	}
	if slices.ContainsFunc(file.AllSteps(), (*Step).readsJoinKey) {
		t.Table["joinkey"] = tree.Table{"cmd": tree.Text("cat " + JoinKeyFile), "secret": tree.Bool(true)}
	}
	return t.Table
}

func (w *writer) tests() tree.Table {
	tests := tree.Table{"up": tree.Text("host.alive && host.seen_rack == host.vars.rack")}
	if w.Tested != nil {
		tests["chosen"] = tree.Text(w.Tested.Expr)
	}
	return tests
}
