package provision

import (
	"io"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/program"
)

// Spec describes one generation of servers. It is what a checked file says, with its defaults filled in.
type Spec = program.Spec

// Role is a file that requires another, and from which steps may have been moved into that.
type Role = program.Role

// StepSpec is a script, and the files that go with it.
type StepSpec = program.StepSpec

// FileSpec is a local file or folder to put on the host. In place of a Source it may
// be Inline, or Absent.
type FileSpec = program.FileSpec

// Sent is what was found at the Source of one of a step's Files.
type Sent = program.Sent

// SecretStep is one that may give a host secrets.
type SecretStep = program.SecretStep

// Rollout is how a change moves through a fleet.
type Rollout = program.Rollout

// Batch is a number of hosts, or a percentage of those with something to do.
type Batch = program.Batch

// SpecError is a mistake in a step, found before any host is touched.
type SpecError = program.SpecError

// Inputs is what steps are given, besides their host and its vars.
type Inputs = program.Inputs

// Unknown is what a plan must do without.
type Unknown = program.Unknown

// Hidden is what results name, and do not quote.
type Hidden = program.Hidden

// Required is another program, with a ledger of its own, whose steps a host must have had.
type Required struct {
	// Name is what messages call it.
	Name    string
	Program *Program
}

func (r Required) compiled() program.Required {
	return program.Required{Name: r.Name, Program: r.Program.compiled}
}

var (
	// ErrNotSet is wrapped by the error of a template that reads a missing key.
	ErrNotSet = program.ErrNotSet
	// ErrNoFleet is wrapped by the error of a step that needs the whole inventory, and lacks it.
	ErrNoFleet = program.ErrNoFleet
)

// ProbeVar is 1 where a step that probes itself is run as its probe.
const ProbeVar = program.ProbeVar

// Program is a Spec whose files have been read, summed and parsed. It is safe for concurrent use.
type Program struct{ compiled *program.Program }

// Compile reads a spec's local files. It runs nothing. A mistake in a step is a *SpecError.
func Compile(spec Spec) (*Program, error) {
	compiled, err := program.Compile(spec)
	return &Program{compiled}, err
}

// ManagedPath is a path that a repeatable step writes, or keeps absent.
type ManagedPath = program.ManagedPath

// ManagedPaths lists those of a spec. It reads no file, and a source that is missing counts as one file.
func ManagedPaths(spec Spec) []ManagedPath { return program.ManagedPaths(spec) }

// SureToRun reports of each host whether the When of one of a spec's steps holds by its inventory alone.
func SureToRun(spec Spec, step string, hosts []inventory.Host) []bool {
	return program.SureToRun(spec, step, hosts)
}

// SurePaths returns for each host what an entry whose dest is a template comes to, where its inventory alone tells.
func SurePaths(spec Spec, entry ManagedPath, hosts []inventory.Host) [][]string {
	return program.SurePaths(spec, entry, hosts)
}

// Steps returns the steps' names, kinds and checksums, in order.
func (p *Program) Steps() []lockfile.Step { return p.compiled.Identities() }

// Through returns how many steps there are up to and including the named one; for "", all of them.
func (p *Program) Through(name string) (int, error) { return p.compiled.Through(name) }

// CheckRerun returns an error unless each name is that of a repeatable step that a run through that step reaches.
func (p *Program) CheckRerun(names []string, through string) error {
	return p.compiled.CheckRerun(names, through)
}

// SourceSums identifies each local file that the steps install.
func (p *Program) SourceSums() []string { return p.compiled.SourceSums() }

// CheckTemplates renders every template for the hosts, and returns the first *SpecError.
func (p *Program) CheckTemplates(hosts []inventory.Host, inputs Inputs) error {
	_, err := p.compiled.Bind(hosts, inputs, len(p.compiled.Steps))
	return err
}

// Preview is a file that a step would put on a host, or remove.
type Preview = program.Preview

// Preview returns those of each host, in order. It asks no host.
func (p *Program) Preview(hosts []inventory.Host, inputs Inputs) ([][]Preview, error) {
	return p.compiled.Preview(hosts, inputs)
}

// Sent returns what the steps take from this machine, in order.
func (p *Program) Sent() []*Sent { return p.compiled.Sent() }

// Definitions returns the [lockfile.Step.Definition] of the repeatable steps, by name, given
// what the file says of each var, and which sources git tracks.
func (p *Program) Definitions(vars map[string]string, inGit func(source string) bool) map[string]string {
	return p.compiled.Definitions(vars, inGit)
}

// InventoryReads returns what each repeatable step may read of an inventory, by name.
func (p *Program) InventoryReads() (map[string]inventory.Reads, error) {
	return p.compiled.InventoryReads()
}

// ExportOptions is what goes into an exported script besides the steps.
type ExportOptions = program.ExportOptions

// Export writes the steps as one POSIX script, which keeps the same ledger as Provision does, and
// stops on a host that lacks what is required. A step that needs an operator is a *SpecError.
func (p *Program) Export(to io.Writer, options ExportOptions, requires []Required) error {
	return p.compiled.Export(to, options, lists.Map(requires, Required.compiled))
}

// NeedsEdit returns the *SpecError for a mistake whose cure changes a step's checksum. For a once-step,
// it has the accepts line. The file is an index in the step's Files, or -1.
func (p *Program) NeedsEdit(step string, file int, err error) error {
	return p.compiled.Steps[p.compiled.IndexOf(step)].NeedsEdit(file, err)
}
