package fleet

import (
	"errors"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// layerAdvice is what an advisor knows of the other files of a run.
type layerAdvice struct {
	// required holds an advisor for each required file, by its path.
	required map[string]advisor
	// dependent is whether this file cannot be run on the outer one's hosts by itself.
	dependent bool
	// outerFile's added hosts are named with -H, since --limit would not find them.
	outerFile
	// outer is set where this file runs because another requires it.
	outer  *advisor
	chosen []mishap
}

func (f *Fleet) layerAdvice() layerAdvice {
	advice := layerAdvice{required: map[string]advisor{}}
	if f.outer != nil && f.joint != nil {
		advice.outer, advice.outerFile = &f.joint.advisor, *f.outer
		advice.chosen = lists.Map(f.chosen, func(host inventory.Host) mishap { return mishap{host: host.Name} })
	}
	for _, required := range f.required {
		other := required.ownAdvisor()
		file := required.file.config
		if len(file.Collect) == 0 || f.options.HostPatterns != nil {
			other.dependent = file.Bare() || file.InventoryStep != ""
			other.outerFile = newOuterFile()
			for _, host := range f.chosen {
				other.added[host.Name], other.targets[host.Name] = true, host.Target
			}
		}
		advice.required[file.Path] = other
	}
	return advice
}

// addressee returns the advisor whose flags a command takes, and the hosts as its
// --limit knows them. A required file is provisioned again through the outer one.
func (a advisor) addressee(words string, about []mishap) (advisor, []mishap) {
	layers := a.layerAdvice
	a.layerAdvice = layerAdvice{}
	if layers.outer != nil && strings.Contains(words, withRequiredFlag) {
		return *layers.outer, mapOrNil(about, func(m mishap) mishap { return mishap{host: layers.names[m.host]} })
	}
	if !slices.ContainsFunc(about, func(m mishap) bool { return layers.added[m.host] }) {
		return a, about
	}
	addresses := lists.Map(about, func(m mishap) string { return layers.targets[m.host].String() })
	a.flags, a.limit = a.flags+a.mask(repeated("-H", strings.Join(addresses, ","))), ""
	return a, nil
}

// inOneBatch formats the command that changes the run's hosts together. The outer
// file's --batches would not reach a required one.
func (a advisor) inOneBatch() string {
	if a.outer != nil {
		return a.command("provision --batches 100%", a.chosen)
	}
	a.steps.Batches = []string{"100%"}
	return a.again()
}

func (a advisor) adviseOnRequirement(problem *provision.Problem, about []mishap) []string {
	regardless := "or, to go on regardless: " + a.command("provision --allow requires"+a.steps.flags(), about)
	unmet, ok := errors.AsType[*provision.UnmetError](problem.Err)
	if !ok {
		return []string{regardless}
	}
	required := a.required[unmet.Name]
	if failure, ok := errors.AsType[*remote.Error](problem.Err); ok {
		return append(required.adviseOnConnection(failure, about), regardless)
	}
	switch together := a.steps.WithRequired; {
	case unmet.Reason == lockfile.OtherGeneration:
		return []string{"check gen in " + unmet.Name + ", or to take that ledger over: " + required.command("adopt --from-gen "+unmet.Generation, about), regardless}
	case together:
		return []string{"see what " + unmet.Name + " says of the host; then: " + a.harmlessCommand("provision"+a.steps.flags(), about)}
	case unmet.Reason != "":
		a.steps.Note = "" // plan takes none
		return []string{"see what to do about it: " + a.harmlessCommand("plan"+withRequiredFlag+a.steps.flags(), about), regardless}
	}
	hints := []string{"to run the required files first: " + a.harmlessCommand("provision"+withRequiredFlag+a.steps.flags(), about)}
	if !required.dependent {
		hints = append(hints, "or only that one, if it lists the host: "+required.command("provision", about))
	}
	return append(hints, regardless)
}

const withRequiredFlag = " --with-required"
