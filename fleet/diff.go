package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// DiffOptions says which two hosts Diff compares.
type DiffOptions struct {
	// Hosts are each a name or an address, as in a limit.
	Hosts [2]string
	// Sudo reads them as root, even if the file's steps do not run as that.
	Sudo bool
}

// Diff reads the secrets itself, once it knows the two hosts.
func (DiffOptions) secrecy() secrecy { return noSecrets }

func (DiffOptions) check(*openFile) error { return nil }

// Difference is one way in which two hosts differ. Its Kind is "generation", "step", "package", "account", "group", "service" or "file".
type Difference = compare.Difference

// DiffReport is how two hosts differ.
type DiffReport struct {
	Hosts       [2]string
	Differences []Difference

	failures []advice.HostFailure
	hints    hints.Writer
}

// Diff compares two hosts by their steps, packages, accounts, enabled services and files. It writes nothing, and it is no error that they differ.
func (f *Fleet) Diff(ctx context.Context, options DiffOptions) (*DiffReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*DiffReport, error) {
		ctx, cancel := c.untilStopped(ctx)
		defer cancel()
		if err := c.chooseTwo(options.Hosts); err != nil {
			return nil, err
		}
		c.noSecrets = false
		c.learnSecrets(ctx)
		found := map[string]*compare.Host{c.hosts[0].Name: compare.NewHost(), c.hosts[1].Name: compare.NewHost()}
		err := c.inEachFile(ctx, func(part *call) error {
			return part.addLedgers(ctx, func(name string) *compare.Host { return found[part.rootName(name)] })
		})
		if err != nil {
			return nil, err
		}
		file := c.file.config
		scope := compare.ScopeOf(append(slices.Clip(file.Required), file)).With(found[c.hosts[0].Name].Written).With(found[c.hosts[1].Name].Written)
		c.addContents(ctx, scope, options.Sudo, func(name string) *compare.Host { return found[name] })
		report := &DiffReport{Hosts: [2]string(choose.Names(c.hosts)), hints: c.hintWriter()}
		for _, name := range report.Hosts {
			if err := found[name].Err; err != nil {
				report.failures = append(report.failures, advice.HostFailure{Host: name, Err: c.masker.Err(err)})
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if report.failures != nil {
			return report, failure(report.Troubles())
		}
		side := func(i int) compare.Side {
			return compare.Side{Name: report.Hosts[i], State: found[report.Hosts[i]].State}
		}
		report.Differences = scope.Report(side(0), side(1), c.masker.Text, c.warn)
		return report, nil
	})
}

func (c *call) chooseTwo(names [2]string) error {
	var two []inventory.Host
	for _, name := range names {
		hosts, err := inventory.Limit(c.all, []string{name})
		if err != nil {
			return err
		} else if len(hosts) > 1 {
			return badInput("%s is %s (%s); name one", name, plaintext.Counted(len(hosts), "host"), plaintext.Some(choose.Names(hosts), 3))
		} else if c.lacksShell(hosts[0]) {
			return badInput(`%s has shell = "none", so it cannot be compared`, name)
		}
		two = append(two, hosts[0])
	}
	if c.dialer.Machine(two[0].Target) == c.dialer.Machine(two[1].Target) {
		return badInput("%s and %s are one machine; name two", names[0], names[1])
	}
	c.hosts = two
	return nil
}

// addContents adds all but the steps to the states of the hosts. It logs in as the file's steps do.
func (c *call) addContents(ctx context.Context, scope compare.Scope, asRoot bool, of func(host string) *compare.Host) {
	file := c.file.config
	open := c.dialer.With(file.ProvisionFlags).Open
	if asRoot || file.Provision != nil && file.Provision.Sudo {
		open = c.dialer.With(file.ProvisionFlags).OpenAsRoot
	}
	survey := func(host inventory.Host) error {
		shell, err := open(ctx, host.Target)
		if err != nil {
			return err
		}
		defer shell.Close()
		return scope.Survey(shell, of(host.Name).State)
	}
	defer c.beginRun(len(c.hosts))()
	parallel.Each(c.parallel(), c.hosts, func(host inventory.Host) {
		found := of(host.Name)
		if found.Err == nil {
			found.Err = survey(host)
		}
		c.hostEnded(host.Name, found.Err != nil)
	})
}

// addLedgers adds the file's steps to the states of its hosts.
func (c *call) addLedgers(ctx context.Context, of func(host string) *compare.Host) error {
	if c.file.config.Provision == nil {
		return nil
	}
	program, err := c.program(compile.Kind{})
	if err != nil {
		return err
	}
	reading := *c
	reading.hosts = slices.DeleteFunc(slices.Clone(c.hosts), func(host inventory.Host) bool { return of(host.Name).Err != nil })
	var mu sync.Mutex
	report, err := reading.runEngine(ctx, compile.Kind{Stepless: true}, provision.Options{}, func(e *provision.Engine) []provision.Result {
		return e.Ledgers(ctx, func(host string, ledger *lockfile.Ledger, written []string) {
			mu.Lock()
			defer mu.Unlock()
			of(host).State.AddLedger(c.file.Path(), program.Steps(), ledger)
			of(host).Written = append(of(host).Written, written...)
		})
	})
	for i := 0; err == nil && i < len(report.Hosts); i++ {
		result := of(report.Hosts[i].Host)
		result.Err = cmp.Or(result.Err, report.Hosts[i].Err)
	}
	return err
}

// Troubles says why hosts could not be compared.
func (r *DiffReport) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	return troubles(slices.Clone(r.failures), r.hints)
}

// MarshalJSON gives the JSON of sub diff.
func (r DiffReport) MarshalJSON() ([]byte, error) {
	document := struct {
		Hosts       [2]string    `json:"hosts"`
		Differences []Difference `json:"differences"`
		Error       string       `json:"error,omitempty"`
	}{Hosts: r.Hosts, Differences: append([]Difference{}, r.Differences...)}
	if r.failures != nil {
		document.Error = r.failures[0].Host + ": " + plaintext.Describe(r.failures[0].Err, false)
	}
	return marshal(document)
}
