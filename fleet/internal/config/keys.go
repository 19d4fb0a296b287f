package config

import (
	"slices"
	"sync"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
)

// This file is the one source of the file's keys. Each states its Reach, by which
// a confined file is refused.

const (
	unitPattern = `(ns|us|µs|ms|s|m|h)`
	spanPattern = `([0-9]*\.?[0-9]+` + unitPattern + `)`
	waitPattern = `^(0|` + spanPattern + `+)$`
	// A duration has a digit other than 0 somewhere.
	durationPattern = `^` + spanPattern + `*(0*[1-9][0-9]*(\.[0-9]+)?|0*\.0*[1-9][0-9]*)` + unitPattern + spanPattern + `*$`
)

var (
	anyText    = &shape{kind: document.Text, name: "string"}
	someText   = &shape{kind: document.Text, name: "string", pattern: `\S`, rule: "a string that is not blank"}
	shellText  = &shape{kind: document.Text, name: "shell", pattern: `\S`, rule: "a string of shell that is not blank"}
	expression = &shape{kind: document.Text, name: "expression", pattern: `\S`, rule: "an expression in quotes"}
	boolean    = &shape{kind: document.Boolean, name: "boolean"}
	duration   = &shape{kind: document.Text, name: "duration", duration: true, pattern: durationPattern, rule: `a duration above zero, such as "90s"`}
	anyWait    = &shape{kind: document.Text, name: "duration", duration: true, pattern: waitPattern, rule: `a duration such as "90s"`}
	port       = between(1, 65535)
	name       = &shape{
		kind: document.Text, name: "name", pattern: lockfile.NamePattern,
		rule: "up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit",
	}
	varName  = &shape{kind: document.Text, name: "name", pattern: `^[A-Za-z_][A-Za-z0-9_]*$`, rule: "fit for an environment variable: letters, digits and _"}
	factName = &shape{kind: document.Text, pattern: `^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$`, rule: "letters, digits, dots, dashes and underscores"}
	testName = &shape{kind: document.Text, pattern: `^[^\x00-\x1f\x7f]+$`, rule: "one line of text"}
	account  = &shape{name: "name or id", choices: []*shape{
		{kind: document.Text, pattern: `^[^-:\s][^:\n]*$`, rule: "a name"}, between(0, 1<<32-2),
	}}
	globPattern  = &shape{kind: document.Text, name: "pattern", pattern: `^[^\x00-\x1f]+$`, rule: `a pattern such as "*.swp"`}
	groupName    = &shape{kind: document.Text, name: "name", pattern: `^[^\x00-\x20\x7f,{}]+$`, rule: "one word, without a comma or braces"}
	varValues    = []*shape{anyText, {kind: document.Integer}, {kind: document.Float}, boolean, {kind: document.List, data: true}, {kind: document.Table, data: true}}
	generatorVar = &shape{choices: varValues, rule: "a string, a number, a boolean, a list or a table"}
	paramValue   = &shape{choices: varValues, name: "value", rule: generatorVar.rule}
)

func between(least, most int) *shape {
	return &shape{kind: document.Integer, name: "integer", least: least, most: most}
}

func oneOf(words ...string) *shape { return &shape{kind: document.Text, words: words} }
func listOf(item *shape) *shape    { return &shape{kind: document.List, item: item} }
func table(fields ...field) *shape { return &shape{kind: document.Table, fields: fields} }

func mapOf(key, item *shape) *shape {
	return &shape{kind: document.Table, name: "table", key: key, item: item}
}

var sshShape = table(
	field{name: "user", reach: HostsOnly, shape: someText, usual: "ssh's config", doc: "The account to log in as, like `ssh -l`."},
	field{name: "port", reach: HostsOnly, shape: port, usual: "ssh's config", doc: "Like `ssh -p`."},
	field{name: "identity", reach: Machine, shape: someText, usual: "ssh's config", doc: "A private key file, like `ssh -i`."},
	field{name: "jump", reach: HostsOnly, shape: someText, usual: "ssh's config", doc: "Jump hosts, like `ssh -J`."},
	field{name: "opts", reach: Machine, shape: listOf(anyText), doc: "More of ssh's flags, split as a shell would: `-l -p -i -J -F -o -A -4 -6`."},
	field{name: "parallel", reach: HostsOnly, shape: between(1, inventory.MaxHosts), fallback: 64, doc: "How many hosts are worked on at once."},
	field{name: "timeout", reach: HostsOnly, shape: duration, fallback: "15s", doc: "One deadline for connect, handshake, login and shell start; also the longest silence of a live connection."},
	field{name: "reconnect", reach: HostsOnly, shape: anyWait, fallback: "2m", doc: "How long to keep trying a host that was lost in mid-run."},
	field{name: "wait", reach: HostsOnly, shape: anyWait, usual: "none", doc: "How long to keep trying a machine that may still be booting."},
	field{name: "sudo_command", reach: HostsOnly, shape: someText, fallback: "sudo", doc: "What gives root: `sudo` or `doas`."},
	field{name: "shell", reach: HostsOnly, shape: oneOf("sh", "none"), fallback: "sh", doc: "`none` is for routers and Windows: each fact or `exec` is sent as ssh's command, as it stands."},
	field{name: "client", reach: Machine, shape: oneOf("builtin", "openssh"), fallback: "builtin", doc: "`openssh` drives the system's `ssh`, for Kerberos, smart cards and the like."},
)

var (
	hostVars       = field{name: "vars", reach: HostsOnly, shape: mapOf(varName, generatorVar), doc: "Vars for this generator's hosts."}
	hostGroups     = field{name: "groups", reach: HostsOnly, shape: listOf(groupName), doc: "Groups to put its hosts in."}
	hostManage     = field{name: "manage", reach: HostsOnly, shape: boolean, fallback: true, doc: "`false` only reads its hosts: they are in `hosts`, and nothing is done to them."}
	hostColumn     = field{name: "column", reach: HostsOnly, shape: someText, usual: "`host`, `name` or `hostname`", doc: "The CSV column or JSON key that names the hosts."}
	ansibleSetting = &shape{kind: document.Text, name: "name", pattern: `^ansible_\w+$`, rule: `the name of a setting, such as "ansible_connection"`}
	format         = oneOf(string(inventory.Words), string(inventory.CSV), string(inventory.JSON))
)

var stageShape = &shape{kind: document.Table, variants: []variant{
	{"gen/bash", Machine, "Adds the hosts that a local command prints.", []field{
		{name: "cmd", reach: Machine, shape: shellText, required: true, doc: "The command."},
		{name: "format", reach: HostsOnly, shape: format, fallback: "words", doc: "How its output lists hosts."},
		hostColumn,
		{name: "timeout", reach: HostsOnly, shape: duration, fallback: "60s", doc: "How long it may take."},
		hostVars, hostGroups, hostManage,
	}},
	{"gen/list", HostsOnly, "Adds the hosts that are listed.", []field{
		{name: "hosts", reach: HostsOnly, shape: listOf(someText), required: true, doc: "Names, ranges such as `web{01..20}`, and CIDR blocks."},
		hostVars, hostGroups, hostManage,
	}},
	{"gen/file", OwnFolder, "Adds the hosts in a file.", []field{
		{name: "path", reach: OwnFolder, shape: someText, required: true, doc: "The file."},
		{name: "format", reach: HostsOnly, shape: format, usual: "by extension", doc: "`csv` for `.csv` and `.tsv`, `json` for `.json` and `.jsonl`, else `words`."},
		hostColumn,
		hostVars, hostGroups, hostManage,
	}},
	{"gen/ansible", Machine, "Adds the hosts of an Ansible inventory, through `ansible-inventory --list`.", []field{
		{name: "path", reach: Machine, shape: someText, required: true, doc: "The inventory."},
		{name: "group", reach: HostsOnly, shape: someText, fallback: "all", doc: "The group to take, with its children."},
		{name: "playbook_dir", reach: Machine, shape: someText, usual: "the file's folder", doc: "Where the playbook's `group_vars` and `host_vars` are."},
		{name: "ignore", reach: Machine, shape: listOf(ansibleSetting), doc: "Settings that the hosts can do without, such as `ansible_ssh_common_args`."},
		hostVars, hostGroups, hostManage,
	}},
	{"gen/sub", OwnFolder, "Adds the hosts that another file manages, with their groups, vars and way of logging in.", []field{
		{name: "path", reach: OwnFolder, shape: someText, required: true, doc: "The file."},
		hostVars, hostGroups, hostManage,
	}},
	{"fil/ping", Machine, "Keeps the hosts that answer ICMP at the address that ssh would dial.", []field{
		{name: "timeout", reach: HostsOnly, shape: duration, fallback: "1s", doc: "How long to wait for each try."},
		{name: "count", reach: HostsOnly, shape: between(1, 1000), fallback: 2, doc: "How many tries."},
	}},
	{"fil/port", HostsOnly, "Keeps the hosts that accept a TCP connection.", []field{
		{name: "port", reach: HostsOnly, shape: port, usual: "the SSH port", doc: "The port."},
		{name: "timeout", reach: HostsOnly, shape: duration, fallback: "2s", doc: "How long to wait."},
	}},
	{"fil/ssh", HostsOnly, "Keeps the hosts that let you in, and on which a command exits 0.", []field{
		{name: "cmd", reach: HostsOnly, shape: shellText, fallback: "true", doc: "The command."},
	}},
	{"fil/bash", Machine, "Keeps the hosts for which a local command exits 0.", []field{
		{name: "cmd", reach: Machine, shape: shellText, required: true, doc: "The command. It gets `$SUB_HOST` and the host's vars."},
	}},
	{"fil/match", HostsOnly, "Keeps the hosts for which an expression holds.", []field{
		{name: "expr", reach: HostsOnly, shape: someText, required: true, doc: "An expression over `host.name`, `host.address`, `host.groups` and `host.vars`."},
	}},
}}

var sourceShape = &shape{kind: document.Table, rule: `a source: { env = "…" }, { file = "…" } or { cmd = "…" }`, fields: []field{
	{name: "env", reach: Machine, shape: someText, doc: "An environment variable, which must be set."},
	{name: "file", reach: OwnFolder, shape: someText, doc: "A local file. One final newline is dropped."},
	{name: "cmd", reach: Machine, shape: shellText, doc: "A local command, run once. One final newline is dropped."},
}}

var secretShape = &shape{kind: document.Table, rule: sourceShape.rule, fields: append(slices.Clip(sourceShape.fields),
	field{name: "per_host", reach: HostsOnly, shape: boolean, usual: "`false`", doc: "For a secret: run `cmd` for each host, with `$SUB_HOST` and its vars. The value reaches that host only."},
)}

var fileShape = table(
	field{name: "src", reach: OwnFolder, shape: someText, doc: "A local file or folder. Required, unless there is `content`, `secret` or `absent`."},
	field{name: "content", reach: HostsOnly, shape: anyText, doc: "The file's text, instead of `src`."},
	field{name: "secret", reach: HostsOnly, shape: varName, doc: "A secret whose exact bytes are the file, instead of `src`. The step need not list it."},
	field{name: "dest", reach: HostsOnly, shape: someText, required: true, doc: "Where it goes. A relative path starts in the account's home. Parents are made."},
	field{
		name: "mode", reach: HostsOnly, shape: &shape{kind: document.Text, name: "string", pattern: `^0?[0-7]{3,4}$`, rule: `octal permissions in quotes, such as "0644"`},
		usual: "the old file's, or `\"0644\"`", doc: "By default `\"0600\"` for a secret or a private source. An executable source adds x.",
	},
	field{name: "owner", reach: HostsOnly, shape: account, usual: "the old file's, or the step's account", doc: "The file's owner."},
	field{name: "group", reach: HostsOnly, shape: account, usual: "the old file's, or the account's group", doc: "The file's group."},
	field{name: "template", reach: HostsOnly, shape: boolean, fallback: false, doc: "Render the source, and `dest`, as Go templates."},
	field{name: "each", reach: HostsOnly, shape: expression, doc: "Repeat a template for each item of this expression over the host's vars, as `.item`."},
	field{name: "validate", reach: HostsOnly, shape: shellText, doc: "Checks `$SUB_FILE` before any file of the step is replaced."},
	field{name: "diff", reach: HostsOnly, shape: boolean, usual: "if it is world-readable", doc: "Whether a plan shows the file's diff. It never shows one that may hold secrets."},
	field{name: "exclude", reach: HostsOnly, shape: listOf(globPattern), doc: "What a folder leaves out, such as `[\".git\", \"*.swp\"]`."},
	field{name: "send_ignored", reach: HostsOnly, shape: boolean, fallback: false, doc: "Send a folder's `.git`, and the files in it that git ignores."},
	field{name: "literal", reach: HostsOnly, shape: boolean, fallback: false, doc: "`dest`, `owner` and `group` are meant as they stand, though they hold such as `*` or `$x`."},
	field{name: "prune", reach: HostsOnly, shape: boolean, fallback: false, doc: "Remove the files that this step wrote, and the folder or `each` no longer has."},
	field{name: "absent", reach: HostsOnly, shape: boolean, fallback: false, doc: "Remove `dest`, which must not be a folder."},
)

var stepShape = table(
	field{name: "name", reach: HostsOnly, shape: name, required: true, doc: "The lock file's name. Unique, whatever its letter case."},
	field{name: "use", reach: OwnFolder, shape: someText, doc: "The folder of a recipe, which gives the keys that the step does not."},
	field{name: "with", reach: HostsOnly, shape: mapOf(varName, paramValue), doc: "Values for the recipe's params."},
	field{name: "cmd", reach: HostsOnly, shape: &shape{kind: document.Text, name: "shell"}, doc: "The script. Optional with `use`, `files` or `accepts`."},
	field{name: "script", reach: OwnFolder, shape: someText, doc: "A local file that holds the script, instead of `cmd`."},
	field{name: "shell", reach: HostsOnly, shape: someText, usual: "`#!`, else strict bash or sh", doc: "What runs the script, such as `python3`."},
	field{name: "strict", reach: HostsOnly, shape: boolean, fallback: true, doc: "`false` lets a shell go on after a command fails."},
	field{name: "files", reach: HostsOnly, shape: listOf(fileShape), doc: "Put in place before the script runs."},
	field{name: "vars", reach: HostsOnly, shape: listOf(varName), doc: "Vars that are inputs of this step, though its script does not name them."},
	field{name: "secrets", reach: HostsOnly, shape: listOf(varName), doc: "The secrets that this step is given."},
	field{name: "timeout", reach: HostsOnly, shape: duration, usual: "none", doc: "The host ends the step's whole process group after this long."},
	field{name: "retries", reach: HostsOnly, shape: between(0, 1000), fallback: 0, doc: "How many more times a failure is tried."},
	field{name: "retry_delay", reach: HostsOnly, shape: anyWait, usual: "none", doc: "The pause before each of those tries."},
	field{name: "repeatable", reach: HostsOnly, shape: boolean, fallback: false, doc: "The step is safe to run again, and does when it changes or drifts."},
	field{name: "probe", reach: HostsOnly, shape: shellText, doc: "For a repeatable step: read-only shell that exits 0 while its effect holds."},
	field{name: "probe_self", reach: HostsOnly, shape: boolean, fallback: false, doc: "The script is its own probe, when `$SUB_PROBE` is 1."},
	field{name: "reboot", reach: HostsOnly, shape: boolean, fallback: false, doc: "Once the step is locked, reboot, wait for the host, and go on."},
	field{name: "when", reach: HostsOnly, shape: expression, doc: "Where it is false, the step is skipped: a once-step for good."},
	field{name: "let", reach: HostsOnly, shape: mapOf(varName, expression), doc: "Vars for this step, each an expression that is evaluated when the step is reached."},
	field{name: "parallel", reach: HostsOnly, shape: between(1, inventory.MaxHosts), usual: "no limit", doc: "How many hosts may be in this step at once. After a failure, no more enter."},
	field{name: "scope", reach: HostsOnly, shape: oneOf("host", "fleet"), fallback: "host", doc: "`fleet` runs a once-step on one host of the generation, for all of them."},
	field{
		name: "accepts", reach: HostsOnly, shape: listOf(&shape{kind: document.Text, name: "checksum", pattern: `^[0-9A-Fa-f]{12,64}$`, rule: "a checksum of 12 or more hex digits"}),
		doc: "Earlier versions of this step that count as done.",
	},
	field{name: "warn_inputs", reach: HostsOnly, shape: boolean, fallback: true, doc: "For a once-step: warn where it ran with other vars, secrets or templates than it has now."},
	field{name: "warn_clone", reach: HostsOnly, shape: boolean, fallback: true, doc: "For a once-step that names `SUB_HOST`: warn where it ran under another value."},
)

// keyShape is for a key of a param's items, which has no keys of its own.
var keyShape = table(
	field{name: "doc", reach: HostsOnly, shape: someText, required: true, doc: "What it is for. Errors quote it."},
	field{name: "default", reach: HostsOnly, shape: paramValue, doc: "Without one, a value is required."},
	field{name: "optional", reach: HostsOnly, shape: boolean, fallback: false, doc: "It may be missing, and is then not set."},
	field{name: "type", reach: HostsOnly, shape: oneOf("string", "int", "boolean", "list", "table"), usual: "any, or its default's", doc: "Text is read as that type: a list or a table as JSON."},
	field{name: "pattern", reach: HostsOnly, shape: someText, doc: "A regular expression that the whole text matches, or each item of a list or table."},
)

var paramShape = table(append(slices.Clip(keyShape.fields),
	field{name: "keys", reach: HostsOnly, shape: mapOf(varName, keyShape), doc: "For a list or table of tables: their keys, each described as a param is. Any other is a mistake."},
)...)

var recipeShape = table(append(
	slices.DeleteFunc(slices.Clone(stepShape.fields), func(f field) bool { return f.name == "name" || f.name == "use" || f.name == "with" }),
	field{name: "params", reach: HostsOnly, shape: mapOf(varName, paramShape), doc: "What a step may give the recipe, as vars."},
)...)

var rolloutShape = table(
	field{name: "batches", reach: HostsOnly, usual: "`[1]`", doc: "The batches' sizes, such as `[1, \"25%\"]`. The last repeats.", shape: listOf(&shape{name: "size", choices: []*shape{
		between(1, inventory.MaxHosts), {kind: document.Text, pattern: `^([1-9][0-9]?|100)%$`, rule: `a percentage from "1%" to "100%"`},
	}})},
	field{name: "max_failures", reach: HostsOnly, shape: between(0, inventory.MaxHosts), fallback: 0, doc: "Failed, refused and unreachable hosts that the whole run tolerates."},
	field{
		name: "verify", reach: HostsOnly, shape: &shape{name: "boolean or list of tests", choices: []*shape{boolean, listOf(anyText)}}, fallback: false,
		doc: "Tests that must pass after each batch: `true` for all that concern one host, or their names.",
	},
	field{name: "verify_timeout", reach: HostsOnly, shape: duration, fallback: "1m", doc: "How long they may take to turn green."},
	field{name: "pause", reach: HostsOnly, shape: anyWait, usual: "none", doc: "The wait between batches, after which the last one must pass `verify` again."},
	field{name: "before", reach: Machine, shape: shellText, doc: "Run locally for each host before its steps, with `$SUB_HOST` and its vars."},
	field{name: "after", reach: Machine, shape: shellText, doc: "Run locally for each host once it has passed `verify`."},
	field{name: "hook_timeout", reach: HostsOnly, shape: duration, usual: "none", doc: "A hook that takes longer is killed, and fails its host."},
)

var provisionShape = table(
	field{name: "gen", reach: HostsOnly, shape: name, required: true, doc: "This file's generation."},
	field{name: "claim", reach: HostsOnly, shape: boolean, fallback: true, doc: "`false` leaves blank hosts alone, unless `--claim` is given."},
	field{name: "sudo", reach: HostsOnly, shape: boolean, fallback: false, doc: "Run the steps, and keep the ledger, as root."},
	field{
		name: "state_dir", reach: HostsOnly, shape: &shape{kind: document.Text, name: "string", pattern: `^~?/[^\n]*[^/\n]/*$`, rule: "a folder that starts with / or ~/"},
		fallback: lockfile.DefaultDir, doc: "The ledger. It may start with `~/`.",
	},
	field{name: "layer", reach: HostsOnly, shape: name, doc: "Gives the file a ledger and a generation of its own, in `STATE_DIR/layers/NAME`."},
	field{name: "requires", reach: OwnFolder, shape: listOf(someText), doc: "Files whose once-steps a host must have first."},
	field{name: "opts", reach: Machine, shape: listOf(anyText), doc: "ssh flags for provisioning only. They win over `[ssh]`."},
	field{name: "reboot_command", reach: HostsOnly, shape: shellText, fallback: "reboot", doc: "What reboots a host."},
	field{name: "reboot_timeout", reach: HostsOnly, shape: duration, fallback: "10m", doc: "How long a host may take to come back."},
	field{name: "rollout", reach: HostsOnly, shape: rolloutShape, doc: "Change hosts in batches."},
	field{name: "cmds", reach: HostsOnly, shape: listOf(stepShape), doc: "The steps, in order."},
)

var taskShape = table(
	field{name: "order", reach: HostsOnly, shape: expression, usual: "the inventory's", doc: "Hosts go by this value, false or lowest first. A batch never mixes values."},
	field{name: "cmds", reach: HostsOnly, shape: listOf(stepShape), required: true, doc: "The steps, in order. Each runs once on a host for each id."},
)

var estateShape = table(
	field{name: "files", reach: OwnFolder, shape: listOf(someText), required: true, doc: "Paths from this file, which may hold `*`, `?` and `[a-z]`."},
)

// A confined file cannot be rehearsed, so nothing in its [rehearse] reaches this machine, not even a source.
var substituteShape = &shape{kind: document.Table, rule: secretShape.rule, fields: lists.Map(secretShape.fields, func(f field) field {
	f.reach = HostsOnly
	return f
})}

var rehearseShape = table(
	field{name: "image", reach: HostsOnly, shape: someText, doc: "What the stand-ins are made of. The engine must have it already. `--image` wins."},
	field{name: "engine", reach: HostsOnly, shape: oneOf("podman", "docker"), usual: "podman, if it is installed", doc: "What runs them. `--engine` wins."},
	field{name: "network", reach: HostsOnly, shape: oneOf("fenced", "none", "open"), usual: "`\"fenced\"`", doc: "`none` cuts each off from everything, and `open` from nothing, not even production."},
	field{name: "reach", reach: HostsOnly, shape: listOf(someText), doc: "Private IPv4 addresses, CIDR blocks and names that the fence lets through, such as a package mirror."},
	field{name: "secrets", reach: HostsOnly, shape: mapOf(varName, substituteShape), usual: "made-up values", doc: "Sources that take the place of secrets and Vault vars."},
	field{name: "vars", reach: HostsOnly, shape: mapOf(varName, generatorVar), doc: "Values that win over the file's and the hosts' own. `--var` wins over them."},
	field{
		name: "paths", reach: HostsOnly, shape: listOf(&shape{kind: document.Text, name: "path", pattern: `^/[^\x00-\x1f*?]*$`, rule: `a path that starts with / and has no wildcard, such as "/var/www"`}),
		usual: "`/etc`, `/opt`, `/srv`, `/usr/local`", doc: "What is compared, besides the steps' own files.",
	},
	field{
		name: "ignore", reach: HostsOnly, doc: "What is not compared: paths, or `package:`, `account:`, `group:`, `service:` or `step:` and a name. A `*` matches `/` too.",
		shape: listOf(&shape{kind: document.Text, name: "pattern", pattern: `^([/*][^\x00-\x1f]*|(package|account|group|service|step):[^\x00-\x20]+)$`, rule: `a pattern such as "/srv/*.log", "*.pyc" or "package:linux-*"`}),
	},
)

var factShape = table(
	field{name: "cmd", reach: HostsOnly, shape: shellText, required: true, doc: "Its standard output, without outer white space, is the value."},
	field{name: "type", reach: HostsOnly, shape: oneOf("string", "int", "float", "json", "lines", "ok"), fallback: "string", doc: "How to read the output. `ok` is whether the command exited 0."},
	field{name: "sudo", reach: HostsOnly, shape: boolean, fallback: false, doc: "Run it as root."},
	field{name: "timeout", reach: HostsOnly, shape: duration, fallback: "30s", doc: "How long it may take."},
	field{name: "secret", reach: HostsOnly, shape: boolean, fallback: false, doc: "Mask its value in all output."},
)

var rootShape = table(
	field{name: "ssh", reach: HostsOnly, shape: sshShape, doc: "How to reach the hosts."},
	field{name: "collect", reach: HostsOnly, shape: listOf(stageShape), doc: "Generators and filters that find the hosts, in order."},
	field{name: "vars", reach: HostsOnly, doc: "Values for steps, facts, templates and local commands.", shape: mapOf(varName, &shape{
		choices: append(slices.Clip(varValues), sourceShape), rule: "a string, a number, a boolean, a list, a table or " + sourceShape.rule,
	})},
	field{name: "secrets", reach: HostsOnly, shape: mapOf(varName, secretShape), doc: "Values that reach only the steps that list them, and are masked in all output."},
	field{name: "provision", reach: HostsOnly, shape: provisionShape, doc: "The generation and its steps."},
	field{name: "task", reach: HostsOnly, shape: mapOf(name, taskShape), doc: "Runbooks: steps that run only when `sub run` asks for them."},
	field{name: "query", reach: HostsOnly, shape: mapOf(factName, &shape{choices: []*shape{shellText, factShape}}), doc: "Facts: shell to run on each host."},
	field{name: "test", reach: HostsOnly, shape: mapOf(testName, someText), doc: "Expressions over the facts, for one host or the fleet."},
	field{name: "rehearse", reach: HostsOnly, shape: rehearseShape, doc: "The stand-ins of `sub rehearse`, and what it and `sub diff` compare."},
	field{name: "estate", reach: OwnFolder, shape: estateShape, doc: "The files of an estate. A file with this table has nothing else but `[rehearse]`."},
)

// A section is a table that the manual describes under its own heading.
type section struct {
	id, heading string
	shape       *shape
}

var sections = sync.OnceValue(func() []section {
	return []section{
		{"ssh", "[ssh]", sshShape},
		{"collect", "[[collect]]", stageShape},
		{"provision", "[provision]", provisionShape},
		{"step", "[[provision.cmds]]", stepShape},
		{"file", "an entry of a step's files", fileShape},
		{"param", "a param in recipe.toml", paramShape},
		{"rollout", "[provision.rollout]", rolloutShape},
		{"task", "[task.NAME]", taskShape},
		{"estate", "[estate]", estateShape},
		{"rehearse", "[rehearse]", rehearseShape},
		{"fact", "a fact in [query]", factShape},
		{"source", "a source in [vars] or [secrets]", secretShape},
	}
})
