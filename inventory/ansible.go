package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/remote"
)

// FromAnsible takes hosts from an Ansible inventory, by asking ansible-inventory.
type FromAnsible struct {
	Path  string
	Group string // "all", if empty
	Vars  Vars
	// Groups are added to those that the inventory gives.
	Groups []string
	// PlaybookDir has group_vars and host_vars to read besides the inventory's; Options.Dir, if empty.
	PlaybookDir string
	// Ignore names the settings that the hosts can do without.
	Ignore []string
	// SSH are the flags with which the hosts will be dialled. They take the place of settings that do the same.
	SSH    remote.Flags
	Places Places
	// Unmanaged is as in Host.
	Unmanaged bool
}

// Type implements Stage.
func (FromAnsible) Type() string { return "gen/ansible" }

type ansibleGroup struct {
	Hosts    []string
	Children []string
	Hostvars map[string]json.RawMessage // only in the group "_meta"
}

func (g FromAnsible) source() source {
	return source{name: g.Path, vars: g.Vars, groups: g.Groups, places: g.Places, unmanaged: g.Unmanaged}
}

func (g FromAnsible) generate(ctx context.Context, options Options, to sink) error {
	paths, err := g.paths(options.Dir)
	if err != nil {
		return err
	}
	options.Dir = paths.work
	groups, log, err := g.list(ctx, options, paths)
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for name, group := range groups {
		for _, each := range append(group.Children, name) { // an empty group is only a child
			known[each] = true
		}
	}
	delete(known, "_meta")
	root := cmp.Or(g.Group, everyHost)
	if !known[root] {
		return fmt.Errorf("%s has no group %q%s", g.Path, root, suggest.Hint(root, slices.Sorted(maps.Keys(known))))
	}
	delete(known, everyHost)
	to.declare(nil, slices.Collect(maps.Keys(known)))

	vault, err := openVault(ctx, options, log)
	if err != nil {
		return err
	}
	hosts := &ansibleHosts{
		stage: g, vault: vault, written: readAnsibleTexts(paths, log, vault), onSecret: options.OnSecret, losses: map[ansibleLoss]map[string]bool{},
	}
	if err := hosts.add(groups, root, to); err != nil {
		return fmt.Errorf("%s: %w", g.Path, err)
	}
	hosts.warn(options.Warn)
	return nil
}

// add passes on the members of a group.
func (a *ansibleHosts) add(groups map[string]ansibleGroup, root string, to sink) (err error) {
	members, memberships := ansibleMembers(groups, root), ansibleMemberships(groups)
	vars, settings := make([]Vars, len(members)), make([]Vars, len(members))
	for i, member := range members {
		if vars[i], settings[i], err = splitHostvars(groups["_meta"].Hostvars[member], to); err != nil {
			return fmt.Errorf("%s: %w", member, err)
		}
	}
	a.cover = newSSHCover(a.stage.SSH, settings)
	for i, member := range members {
		found := a.reach(member, settings[i])
		found.Vars, found.Groups = vars[i], memberships[member]
		for name, marked := range found.Vars {
			found.Vars[name] = a.settle(name, marked)
		}
		if err := to.add(found); err != nil {
			return fmt.Errorf("%s: %w", member, err)
		}
	}
	return nil
}

// ansibleSettings overrule those of ansible.cfg that would change what is printed, or where.
var ansibleSettings = []string{
	// By itself, Ansible only warns of an inventory that it cannot read.
	"ANSIBLE_INVENTORY_UNPARSED_FAILED=true", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true",
	"ANSIBLE_INVENTORY_EXPORT=false", // which leaves out the vars of a host's groups
	"ANSIBLE_VERBOSITY=0", "ANSIBLE_VERBOSE_TO_STDERR=false", "ANSIBLE_DEBUG=false", "ANSIBLE_FORCE_COLOR=false",
	"ANSIBLE_LOG_PATH=" + os.DevNull, // a log would get Vault's values in clear
}

// skipping matches the warning, over any lines, with which Ansible passes over a slip such as "host:" for "hosts:".
var skipping = regexp.MustCompile(`\[WARNING\]: Skipping (unexpected key|'[^']*' as this is not a valid group)[^\[]*`)

func runAnsible(ctx context.Context, options Options, args ...string) (string, error) {
	command := local.Command{
		Args: args, Dir: options.Dir, Env: append(options.Scope.Vars().Env().List(), ansibleSettings...),
		Timeout: generatorTimeout, MayAsk: true,
	}
	output, err := command.Output(ctx)
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not on PATH; it comes with ansible-core", args[0])
	} else if err != nil {
		return "", fmt.Errorf("%s %w", args[0], err)
	} else if skipped := skipping.FindString(output.Stderr); skipped != "" {
		return "", fmt.Errorf("%s left out a part of the inventory; correct or remove it\n%s", args[0], skipped)
	}
	return string(output.Stdout), nil
}

// list returns the groups, and the log that came before them.
func (g FromAnsible) list(ctx context.Context, options Options, paths ansiblePaths) (groups map[string]ansibleGroup, log string, err error) {
	args := []string{"ansible-inventory", "--inventory=" + paths.inventory, "--list"}
	if g.PlaybookDir != "" {
		args = append(args, "--playbook-dir="+paths.playbook)
	}
	// Only at this verbosity does Ansible say which files it decrypts.
	output, err := runAnsible(ctx, options, append(args, "-vvvvv")...)
	if err != nil {
		return nil, "", err
	}
	start := 1 + strings.LastIndex(output, "\n{") // the JSON's other lines are indented
	if err := json.NewDecoder(strings.NewReader(output[start:])).Decode(&groups); err != nil {
		return nil, "", fmt.Errorf("cannot read what ansible-inventory printed: %w", err)
	}
	return groups, output[:start], nil
}

// ansibleMemberships returns each host's groups, with their parents. Like Ansible's
// group_names, it leaves out "all".
func ansibleMemberships(groups map[string]ansibleGroup) map[string][]string {
	memberships := map[string][]string{}
	for name := range groups {
		if name != everyHost {
			for _, member := range ansibleMembers(groups, name) {
				memberships[member] = append(memberships[member], name)
			}
		}
	}
	return memberships
}

// ansibleMembers returns the hosts of a group and of its children, in order and each once.
func ansibleMembers(groups map[string]ansibleGroup, root string) (members []string) {
	visited, listed := map[string]bool{}, map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if visited[name] {
			return
		}
		visited[name] = true
		for _, member := range groups[name].Hosts {
			if !listed[member] {
				listed[member], members = true, append(members, member)
			}
		}
		for _, child := range groups[name].Children {
			visit(child)
		}
	}
	visit(root)
	return members
}
