package inventory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/jsonvalue"
)

// ansibleLoss is a way in which a var does not arrive as Ansible would use it.
type ansibleLoss int

const (
	settingDropped ansibleLoss = iota
	inlineVault
	unexpandedJinja
)

var lossWarnings = [...]string{
	settingDropped:  "these settings are left out: %s; what is needed to log in belongs in [ssh] or ssh's config, and sudo in [provision]",
	inlineVault:     "these values are encrypted inline with Vault, and are left out: %s; move them to [secrets], or to a file that is encrypted whole",
	unexpandedJinja: "these vars hold Jinja, which is not expanded: %s; write their values out, or mark them !unsafe if the braces are meant",
}

// ansibleLosses holds the names of the vars that met each loss, on any host.
type ansibleLosses map[ansibleLoss]map[string]bool

func (l ansibleLosses) note(loss ansibleLoss, name string) {
	if l[loss] == nil {
		l[loss] = map[string]bool{}
	}
	l[loss][name] = true
}

func (l ansibleLosses) warn(path string, warn func(string)) {
	for loss, warning := range lossWarnings {
		if names := slices.Sorted(maps.Keys(l[ansibleLoss(loss)])); len(names) > 0 && warn != nil {
			warn(path + ": " + fmt.Sprintf(warning, strings.Join(names, ", ")))
		}
	}
}

// ansibleColumns are the settings that say how to reach a host.
var ansibleColumns = map[string]string{"host": "address", "user": "user", "port": "port"}

// host keeps the user's vars. Of Ansible's own, which may be passwords,
// it takes only the address, the user and the port.
func (l ansibleLosses) host(name string, hostvars json.RawMessage) (Host, error) {
	var parsed any
	if hostvars != nil {
		var err error
		if parsed, err = jsonvalue.Parse(hostvars); err != nil {
			return Host{}, err
		}
	}
	all, _ := parsed.(map[string]any)
	vars, record := Vars{}, Vars{"host": name}
	var templated string
	for key, value := range all {
		setting, isSetting := strings.CutPrefix(key, "ansible_")
		switch column := ansibleColumns[strings.TrimPrefix(setting, "ssh_")]; {
		case value == nil, key == "ansible_connection" && l.unwrap(key, value) == "ssh":
		case !isSetting:
			if value, kept := l.unwrapField(key, value); kept {
				vars[key] = value
			}
		case column == "":
			l.note(settingDropped, key)
		case all["ansible_ssh_"+setting] == nil: // which wins, as in Ansible
			if value, kept := l.unwrapField(key, value); kept {
				record[column] = value
			}
			if holdsJinja(value) {
				templated = min(cmp.Or(templated, key), key)
			}
		}
	}
	host, err := hostOf(record)
	if err != nil && templated != "" {
		err = fmt.Errorf("%s holds Jinja, which is not expanded: %w", templated, err)
	}
	host.Vars = vars
	return host, err
}

func holdsJinja(value any) bool {
	text, _ := value.(string)
	return strings.Contains(text, "{{") || strings.Contains(text, "{%")
}

// unwrapField tells a value that is left out from one that is null.
func (l ansibleLosses) unwrapField(path string, value any) (plain any, kept bool) {
	plain = l.unwrap(path, value)
	return plain, plain != nil || value == nil
}

// unwrap removes Ansible's markers at any depth. What is encrypted becomes nil,
// so that the other items of a list keep their places.
func (l ansibleLosses) unwrap(path string, value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = l.unwrap(path, item)
		}
	case map[string]any:
		if text, unsafe := value["__ansible_unsafe"]; unsafe && len(value) == 1 {
			return text // Ansible does not expand it either
		} else if value["__ansible_vault"] != nil && len(value) == 1 {
			l.note(inlineVault, path)
			return nil
		}
		for key, field := range value {
			if plain, kept := l.unwrapField(path+"."+key, field); kept {
				value[key] = plain
			} else {
				delete(value, key)
			}
		}
	}
	if holdsJinja(value) {
		name, _, _ := strings.Cut(path, ".")
		l.note(unexpandedJinja, name)
	}
	return value
}
