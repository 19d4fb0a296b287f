package runner

import (
	"fmt"
	"strings"

	"github.com/sub/sub/remote"
)

// hideVars keeps a step's vars from setsid and the installer, which one named PATH
// or LD_PRELOAD would steer. They travel under numbers, still in the environment,
// so that no value shows in a process list or is written to a file. The shell
// function give_vars, whose text is returned, restores their names. It is empty
// if the step has only sub's own.
func hideVars(env remote.Env) (hidden remote.Env, giveVars string) {
	hidden = remote.Env{}
	var aliases, assignments []string
	for _, variable := range env.List() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SUB_") {
			hidden[name] = value
			continue
		}
		alias := fmt.Sprint("_", len(aliases))
		hidden[alias] = value
		aliases, assignments = append(aliases, alias), append(assignments, name+`="$`+alias+`"`)
	}
	if len(aliases) == 0 {
		return hidden, ""
	}
	return hidden, fmt.Sprintf(`give_vars() { set -- %s; unset %s; export "$@"; }`, strings.Join(assignments, " "), strings.Join(aliases, " "))
}
