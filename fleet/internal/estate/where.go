package estate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
)

// Judge is a member that can say for which of its hosts a condition holds.
type Judge interface {
	// Inventory returns its hosts with all their vars, and those that a filter has found down.
	Inventory() (up, down []inventory.Host)
	// Unfit says why it cannot judge a condition, as when it lacks a fact, or is nil.
	Unfit(condition string) error
	// Narrow returns those of the hosts for which the condition holds, and of the dropped ones for which it may,
	// given how it is to see them. It reports whether that took their facts.
	Narrow(ctx context.Context, condition string, up, down []inventory.Host, see func(inventory.Host) inventory.Host) (kept []inventory.Host, byFacts bool, err error)
}

// Verdict is what a condition has made of some servers.
type Verdict struct {
	Servers map[Server]bool
	// ByFacts is whether hosts were asked.
	ByFacts bool
}

// UnjudgedError is the error for a chosen server of which no file has the facts that a condition reads.
type UnjudgedError struct{ error }

func (e UnjudgedError) Unwrap() error { return e.error }

// Where has each of the chosen servers judged once, by the first file that has the facts which the condition reads.
// That goes from the last file to the first, but those that keep a host's main ledger come before any other.
func Where(ctx context.Context, members []*Member, judgeOf func(*Member) Judge, chosen map[Server]bool, condition string) (Verdict, error) {
	judges := inJudgingOrder(members)
	verdict, whole := Verdict{Servers: map[Server]bool{}}, wholeHosts(judges, judgeOf)
	unjudged := func(m *Member) (up, down []inventory.Host) {
		isSettled := func(host inventory.Host) bool {
			_, judged := verdict.Servers[m.Server(host.Name)]
			return judged || !chosen[m.Server(host.Name)]
		}
		up, down = judgeOf(m).Inventory()
		return slices.DeleteFunc(slices.Clone(choose.Managed(up)), isSettled), slices.DeleteFunc(slices.Clone(down), isSettled)
	}
	for _, m := range judges {
		if judgeOf(m).Unfit(condition) != nil {
			continue
		}
		up, down := unjudged(m)
		verdict.record(m, slices.Concat(up, down), false)
		kept, byFacts, err := judgeOf(m).Narrow(ctx, condition, up, down, func(host inventory.Host) inventory.Host {
			if known := whole[m.Server(host.Name)]; !host.Unmanaged {
				host.Vars, host.Groups = known.Vars, known.Groups
			}
			return host
		})
		if err != nil && !errors.Is(err, choose.ErrNoMatch) {
			return Verdict{}, err
		}
		verdict.record(m, kept, true)
		verdict.ByFacts = verdict.ByFacts || byFacts
	}
	for _, m := range judges {
		up, down := unjudged(m)
		if len(up) > 0 {
			return Verdict{}, UnjudgedError{fmt.Errorf("%s cannot be judged for %s, of %s; choose other hosts with %s, or give that file the fact\n%w",
				option.Where, plaintext.Some(choose.Names(up), 3), m.Config.Path, option.Limit, judgeOf(m).Unfit(condition))}
		}
		verdict.record(m, down, true)
	}
	return verdict, nil
}

func (v Verdict) record(m *Member, hosts []inventory.Host, holds bool) {
	for _, host := range hosts {
		v.Servers[m.Server(host.Name)] = holds
	}
}

func inJudgingOrder(members []*Member) []*Member {
	var mainLedger, others []*Member
	for _, m := range slices.Backward(members) {
		if m.Config.Provision != nil && m.Config.Layer() == "" {
			mainLedger = append(mainLedger, m)
		} else {
			others = append(others, m)
		}
	}
	return append(mainLedger, others...)
}

// wholeHosts gives each server the groups that it has in any file, and the vars of those that manage it. The earlier judge wins.
func wholeHosts(judges []*Member, judgeOf func(*Member) Judge) map[Server]inventory.Host {
	whole := map[Server]inventory.Host{}
	for _, m := range slices.Backward(judges) {
		up, down := judgeOf(m).Inventory()
		for _, host := range slices.Concat(up, down) {
			known := whole[m.Server(host.Name)]
			if known.Vars == nil {
				known.Vars = inventory.Vars{}
			}
			if !host.Unmanaged {
				maps.Copy(known.Vars, host.Vars)
			}
			known.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known.Groups, host.Groups))))
			whole[m.Server(host.Name)] = known
		}
	}
	return whole
}
