package query

import (
	"context"
	"errors"
	"strings"

	"github.com/sub/sub/remote"
)

var errNoSudo = errors.New(`it has sudo = true, and the host has shell = "none"`)

// gatherFromConsole is for a host without a shell, which has no ledger, and so no generation.
func (a *Answers) gatherFromConsole(ctx context.Context, console *remote.Console, facts []Fact) error {
	defer console.Close()
	for _, fact := range facts {
		if fact.isSubsOwn() {
			continue
		} else if fact.Sudo {
			a.Errors[fact.Name] = errNoSudo
			continue
		}
		command := fact.command(nil)
		command.Script = strings.TrimSpace(fact.Script)
		outcome, err := console.Ask(ctx, command)
		if err != nil {
			return err
		}
		a.record(fact, outcome)
	}
	return nil
}
