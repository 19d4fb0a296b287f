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
	"slices"
	"strings"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/suggest"
)

// FromAnsible takes hosts from an Ansible inventory, by asking ansible-inventory.
type FromAnsible struct {
	Path  string
	Group string // "all", if empty
	Vars  Vars
}

// Type implements Stage.
func (FromAnsible) Type() string { return "gen/ansible" }

type ansibleGroup struct {
	Hosts    []string
	Children []string
	Hostvars map[string]json.RawMessage // only in the group "_meta"
}

func (g FromAnsible) generate(ctx context.Context, options Options, add func(Host) error) error {
	groups, err := g.list(ctx, options)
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
	root := cmp.Or(g.Group, "all")
	if !known[root] {
		return fmt.Errorf("%s has no group %q%s", g.Path, root, suggest.Hint(root, slices.Sorted(maps.Keys(known))))
	}

	add = withVars(g.Vars, add)
	for pending := []string{root}; len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		if !known[name] {
			continue
		}
		known[name], pending = false, slices.Concat(groups[name].Children, pending)
		for _, member := range groups[name].Hosts {
			host, err := ansibleHost(member, groups["_meta"].Hostvars[member])
			if err == nil {
				err = add(host)
			}
			if err != nil {
				return fmt.Errorf("%s: %s: %w", g.Path, member, err)
			}
		}
	}
	return nil
}

func (g FromAnsible) list(ctx context.Context, options Options) (map[string]ansibleGroup, error) {
	path := folder.Folder{Dir: options.Dir}.Path(g.Path)
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	// By itself, Ansible only warns of an inventory that it cannot read.
	strict := []string{"ANSIBLE_INVENTORY_UNPARSED_FAILED=true", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true"}
	command := local.Command{
		Args: []string{"ansible-inventory", "--inventory=" + path, "--list"},
		Dir:  options.Dir, Env: append(options.Scope.Vars().Env().List(), strict...), Timeout: generatorTimeout, MayAsk: true,
	}
	output, err := command.Output(ctx)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("ansible-inventory is not on PATH; it comes with ansible-core")
	} else if err != nil {
		return nil, fmt.Errorf("ansible-inventory %w", err)
	}
	var groups map[string]ansibleGroup
	if err := json.Unmarshal(output.Stdout, &groups); err != nil {
		return nil, fmt.Errorf("cannot read what ansible-inventory printed: %w", err)
	}
	return groups, nil
}

// ansibleHost keeps the user's vars. Of Ansible's own, which may be passwords,
// it takes only the address, the user and the port.
func ansibleHost(name string, hostvars json.RawMessage) (Host, error) {
	var parsed any
	if hostvars != nil {
		var err error
		if parsed, err = jsonvalue.Parse(hostvars); err != nil {
			return Host{}, err
		}
	}
	all, _ := parsed.(map[string]any)
	vars, record := Vars{}, Vars{"host": name}
	columns := map[string]string{"host": "address", "user": "user", "port": "port"}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		value := all[key]
		if wrapped, ok := value.(map[string]any); ok && len(wrapped) == 1 {
			if wrapped["__ansible_vault"] != nil {
				continue
			} else if text, ok := wrapped["__ansible_unsafe"]; ok {
				value = text
			}
		}
		setting, isSetting := strings.CutPrefix(key, "ansible_")
		switch column := columns[strings.TrimPrefix(setting, "ssh_")]; {
		case value == nil:
		case !isSetting:
			vars[key] = value
		case column != "":
			record[column] = value
		}
	}
	host, err := hostOf(record)
	host.Vars = vars
	return host, err
}
