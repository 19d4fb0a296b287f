package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/value"
)

// ansibleLoss is a way in which a var does not arrive as Ansible would use it.
type ansibleLoss int

const (
	noLoss ansibleLoss = iota
	settingDropped
	hostRefused
	unexpandedJinja
	inlineVault
)

var lossWarnings = [...]string{
	settingDropped:  "these settings are left out: %s; what is needed to log in belongs in [ssh] or ssh's config, and sudo in [provision]; then list them in ignore on this stage",
	hostRefused:     "no host is dialled that has one of these settings, which sub cannot follow: %s; put the same in [ssh], or put it in ssh's config and list them in ignore on this stage",
	unexpandedJinja: "these vars hold Jinja, which is not expanded, so it is an error to read them: %s",
	inlineVault:     "these vars hold values that are encrypted inline with Vault, so it is an error to read them: %s",
}

// lossErrors are for whoever reads such a var.
var lossErrors = [...]string{
	unexpandedJinja: "%s: the var %s holds Jinja, which sub does not expand; write its value out, or if the braces are meant, mark it !unsafe in a YAML file",
	inlineVault:     "%s: the var %s holds a value that is encrypted inline with Vault, which sub does not decrypt; move the var to a file that is encrypted whole, or to [secrets]",
}

// ansibleHosts makes hosts of what ansible-inventory says of them.
type ansibleHosts struct {
	stage    FromAnsible
	vault    vault
	written  ansibleTexts
	cover    sshCover
	onSecret func(name string, value any)
	// losses holds the names of the vars that met each loss, on any host.
	losses map[ansibleLoss]map[string]bool
}

func (a *ansibleHosts) note(loss ansibleLoss, name string) {
	if a.losses[loss] == nil {
		a.losses[loss] = map[string]bool{}
	}
	a.losses[loss][name] = true
}

func (a *ansibleHosts) warn(warn func(string)) {
	for loss, warning := range lossWarnings {
		if names := slices.Sorted(maps.Keys(a.losses[ansibleLoss(loss)])); len(names) > 0 && warn != nil {
			warn(a.stage.Path + ": " + fmt.Sprintf(warning, strings.Join(names, ", ")))
		}
	}
}

// splitHostvars parts the user's vars from Ansible's settings, which may be passwords. It declares those that are null.
func splitHostvars(hostvars json.RawMessage, to sink) (vars, settings Vars, err error) {
	var parsed any
	if hostvars != nil {
		if parsed, err = jsonvalue.Parse(hostvars); err != nil {
			return nil, nil, err
		}
	}
	all, _ := parsed.(map[string]any)
	vars, settings = Vars{}, Vars{}
	for name, each := range all {
		switch isSetting := strings.HasPrefix(name, "ansible_"); {
		case each != nil && isSetting:
			settings[name] = each
		case each != nil:
			vars[name] = each
		case !isSetting:
			to.declare(Vars{name: nil}, nil)
		}
	}
	return vars, settings, nil
}

// settle turns Ansible's JSON of a var into its value.
func (a *ansibleHosts) settle(name string, marked any) any {
	arrived, loss := unwrap(marked)
	if arrived != nil && a.vault.mayHold(name, arrived) {
		a.onSecret(name, arrived)
	}
	if loss != noLoss {
		a.note(loss, name)
		return value.Broken{Why: fmt.Sprintf(lossErrors[loss], a.stage.Path, name), Arrived: arrived}
	} else if why := a.written.whyRespelled(name, arrived); why != "" {
		return value.Broken{Why: why, Arrived: arrived}
	} else if text, isText := arrived.(string); isText && a.written.inINI[name] {
		return value.Text(text)
	}
	return arrived
}

func holdsJinja(text string) bool {
	_, afterComment, _ := strings.Cut(text, "{#")
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(afterComment, "#}")
}

// unwrap removes Ansible's markers at any depth, in place, and returns the gravest loss. What is
// encrypted is left out of a table, and becomes nil in a list, so that the other items keep their places.
func unwrap(marked any) (plain any, gravest ansibleLoss) {
	switch marked := marked.(type) {
	case string:
		if holdsJinja(marked) {
			gravest = unexpandedJinja
		}
	case []any:
		for i, item := range marked {
			item, loss := unwrap(item)
			marked[i], gravest = item, max(gravest, loss)
		}
	case map[string]any:
		if text, unsafe := marked["__ansible_unsafe"]; unsafe && len(marked) == 1 {
			return text, noLoss // Ansible does not expand it either
		} else if marked["__ansible_vault"] != nil && len(marked) == 1 {
			return nil, inlineVault
		}
		for key, field := range marked {
			field, loss := unwrap(field)
			marked[key], gravest = field, max(gravest, loss)
			if field == nil && loss == inlineVault {
				delete(marked, key)
			}
		}
	}
	return marked, gravest
}
