package fleet

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"sync"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// Fleet is a file whose vars have been read, and whose hosts have been found. It
// reads each source once; to see a change in one, or in the hosts, open the file again.
type Fleet struct {
	file    *File
	options Options
	scope   inventory.Scope
	dialer  *remote.Dialer
	waiter  *remote.Waiter // the dialer's, or nil

	found *inventory.Inventory
	// all is every host, and chosen those to act on. Both have all their vars.
	all, chosen   []inventory.Host
	chosenByFacts bool
	secretVars    []string // the names of those that came from encrypted files

	commit  func() *Commit
	secrets *secretStore
	masking masker // learns each secret as it is read
	// noSecrets is set during an Open for StepOptions.NoSecrets, and in the copy that such a call makes.
	noSecrets bool

	compiling *sync.Mutex
	programs  map[programKind]*provision.Program

	required []*Fleet // one for each required file; they can log in, and no more
	opened   *openedRequired
	outer    *outerFile // in a required file's
	joint    *jointRun  // in the copy of a Fleet that one such call makes

	lifetime context.Context
	end      context.CancelFunc
}

// Open reads the file's vars, and finds its hosts. That runs its local commands
// and filters, and the facts that Options.Where reads, and changes no host.
// The context is only for this call. Close the Fleet.
func (f *File) Open(ctx context.Context, options Options) (*Fleet, error) {
	if err := f.checkLoaded(); err != nil {
		return nil, err
	}
	options.Secrets = maps.Clone(options.Secrets)
	fleet := newFleet(f, options, f.masker(options.Secrets))
	fleet.lifetime, fleet.end = context.WithCancel(context.Background())
	fleet.masking.addUnlisted(options.SudoPassword)
	if err := fleet.verdict(ctx, fleet.open(ctx)); err != nil {
		_ = fleet.Close() // it cannot fail
		return nil, err
	}
	return fleet, nil
}

func newFleet(file *File, options Options, masking masker) *Fleet {
	f := &Fleet{
		file: file, options: options, masking: masking, compiling: new(sync.Mutex), programs: map[programKind]*provision.Program{},
		secrets: &secretStore{turn: make(chan struct{}, 1), values: map[string]string{}, failed: map[string]bool{}},
		opened:  &openedRequired{turn: make(chan struct{}, 1)},
	}
	f.commit = sync.OnceValue(f.chooseCommit)
	return f
}

func (f *Fleet) open(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := f.untilStopped(ctx)
	defer cancel()
	if operation := reflect.ValueOf(f.options.For); operation.Kind() == reflect.Pointer && operation.IsNil() {
		return badInput("the operation in For is a nil pointer")
	}
	if f.options.For != nil {
		if err := f.options.For.check(f); err != nil {
			return err
		}
	}
	f.noSecrets = f.file.forgoes(f.options.For)
	defer func() { f.noSecrets = false }()
	if err := cmp.Or(f.options.Validate(), f.checkOperator()); err != nil {
		return err
	}
	choice, err := f.readChoice()
	if err != nil {
		return err
	}
	if f.scope, err = f.file.config.Scope(ctx); err != nil {
		return inputError(err)
	}
	if f.options.For != nil {
		if _, err := f.readSecrets(ctx, f.options.For.secrecy(), lastStep(f.options.For)); err != nil {
			return err
		}
	}
	f.warnOfFileVars()
	given, hostKeys, _ := f.options.givenHosts() // Validate has accepted them
	if err := f.makeDialer(hostKeys); err != nil {
		return err
	}
	if err := f.findHosts(ctx, given); err != nil {
		return err
	}
	if err := f.reachRequired(hostKeys); err != nil {
		return err
	}
	return f.choose(ctx, choice)
}

// Close ends the fleet's connections, and cancels its operations. It returns nil.
func (f *Fleet) Close() error {
	if f == nil || f.file == nil {
		return nil
	}
	f.end()
	if f.dialer != nil {
		f.dialer.Close()
	}
	for _, required := range f.required {
		if required.dialer != f.dialer {
			required.dialer.Close()
		}
	}
	return nil
}

// chooseCommit is for the operations that record one.
func (f *Fleet) chooseCommit() *Commit {
	if f.options.Commit == nil && f.file.commitErr != nil {
		f.warn("the checkout's commit is unknown, so an old checkout would go unnoticed: " + f.file.commitErr.Error())
	}
	return cmp.Or(f.options.Commit, f.file.commit)
}

func (f *Fleet) masker() masker { return f.masking }
func (f *Fleet) parallel() int  { return cmp.Or(f.options.Parallel, f.file.config.SSH.Parallel) }
func (f *Fleet) stopped() bool  { return parallel.Closed(f.options.Stop) }

func (f *Fleet) warn(message string) {
	if f.options.Warn != nil {
		f.options.Warn(f.masker().Message(message))
	}
}
