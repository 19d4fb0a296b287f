package fleet

import (
	"cmp"
	"context"
	"maps"
	"reflect"

	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Fleet is a file whose vars have been read, and whose hosts have been found. It
// reads each source once; to see a change in one, or in the hosts, open the file again.
type Fleet struct {
	own    *openFile
	chosen selection

	lifetime context.Context
	end      context.CancelFunc
}

// reachedFile is a file with its way to log in, and with what is read of it only once.
type reachedFile struct {
	file     *File
	options  Options
	dialer   *remote.Dialer
	waiter   *remote.Waiter // the dialer's, or nil
	required []*reachedFile // one for each file that this one requires

	// masker learns each secret as it is read. If the file has any, it shows no quote: see call.vouch.
	masker   secrets.Masker
	store    *secrets.Store
	programs compiledPrograms
}

func newReachedFile(file *File, options Options, masker secrets.Masker) *reachedFile {
	return &reachedFile{file: file, options: options, masker: masker, store: secrets.NewStore(file.config, options.Secrets, masker)}
}

// openFile is a reachedFile with its vars and its hosts. It does not change once it is open.
type openFile struct {
	*reachedFile
	scope inventory.Scope
	found *inventory.Inventory
	// all is the hosts that were found, with all their vars.
	all []inventory.Host
	// hostPatterns, if not nil, has replaced the inventory, so that all is not the whole fleet.
	hostPatterns []string
	secretVars   []string        // the names of those that came from encrypted files
	outer        *outerFile      // set in a required file
	opened       *openedRequired // set in the other
}

// Open reads the file's vars, and finds its hosts. That runs its local commands
// and filters, and the facts that Options.Where reads, and changes no host.
// The context is only for this call. Close the Fleet.
func (f *File) Open(ctx context.Context, options Options) (*Fleet, error) {
	if err := f.checkLoaded(); err != nil {
		return nil, err
	}
	options.Secrets = maps.Clone(options.Secrets)
	masker := f.newMasker(options.Secrets)
	masker.AddUnlisted(options.SudoPassword)
	fleet := &Fleet{own: &openFile{reachedFile: newReachedFile(f, options, masker), hostPatterns: options.HostPatterns, opened: newOpenedRequired()}}
	fleet.lifetime, fleet.end = context.WithCancel(context.Background())

	opening := &call{openFile: fleet.own}
	if err := fleet.own.verdict(ctx, opening.open(ctx)); err != nil {
		_ = fleet.Close() // it cannot fail
		return nil, err
	}
	fleet.chosen = opening.selection
	return fleet, nil
}

func (c *call) open(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := c.untilStopped(ctx)
	defer cancel()
	next := c.options.For
	if operation := reflect.ValueOf(next); operation.Kind() == reflect.Pointer && operation.IsNil() {
		return badInput("the operation in For is a nil pointer")
	} else if next != nil {
		if err := next.check(c.openFile); err != nil {
			return err
		}
		c.noSecrets = c.file.forgoesSecrets(next)
	}
	if err := cmp.Or(c.options.Validate(), c.checkOperator()); err != nil {
		return err
	}
	wanted, err := c.readChoice()
	if err != nil {
		return err
	}
	if c.scope, err = c.file.config.Scope(ctx); err != nil {
		return inputError(err)
	}
	if next != nil {
		if err := c.readSecrets(ctx, next.secrecy(), lastStep(next)); err != nil {
			return err
		}
	}
	given, hostKeys, _ := c.options.givenHosts() // Validate has accepted them
	if err := c.makeDialer(hostKeys, c.namesAt); err != nil {
		return err
	}
	if err := c.findHosts(ctx, given); err != nil {
		return err
	}
	if err := c.reachRequired(hostKeys); err != nil {
		return err
	}
	return c.choose(ctx, wanted)
}

// Close ends the fleet's connections, and cancels its operations. It returns nil.
func (f *Fleet) Close() error {
	if f == nil || f.own == nil {
		return nil
	}
	f.end()
	if f.own.dialer != nil {
		f.own.dialer.Close()
	}
	for _, required := range f.own.required {
		if required.dialer != f.own.dialer {
			required.dialer.Close()
		}
	}
	return nil
}

func (f *reachedFile) parallel() int { return cmp.Or(f.options.Parallel, f.file.config.SSH.Parallel) }
func (f *reachedFile) stopped() bool { return parallel.Closed(f.options.Stop) }

func (f *reachedFile) warn(message string) {
	if f.options.Warn != nil {
		f.options.Warn(f.masker.Message(message))
	}
}
