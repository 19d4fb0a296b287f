package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/logins"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/local"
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

// shared is what all the files of one Open have in common. It is safe for concurrent use.
type shared struct {
	masker secrets.Masker
	logins *logins.Logins
	// sudoPassword asks at most once.
	sudoPassword func() (string, error)

	mu sync.Mutex
	// inventories holds each file's own, by its ID.
	inventories map[string]*ownInventory
}

// ownInventory is what a file's [vars] and [[collect]] come to.
type ownInventory struct {
	scope      inventory.Scope
	found      *inventory.Inventory
	secretVars []string
}

func newShared(files []*File, options Options) *shared {
	s := &shared{masker: newMasker(files, options.Secrets), inventories: map[string]*ownInventory{}}
	s.masker.AddUnlisted(options.SudoPassword)
	s.logins = logins.New(options.forLogins(files[0].confined, s.masker), options.OnNewKey)
	s.sudoPassword = sync.OnceValues(func() (password string, err error) {
		switch password = options.SudoPassword; {
		case password != "":
		case options.AskSudoPassword:
			password, err = options.Prompt("sudo password: ")
		case !files[0].confined:
			password = os.Getenv(local.SudoPasswordVariable)
		}
		s.masker.AddUnlisted(password)
		return password, err
	})
	return s
}

func (s *shared) inventoryOf(id string) *ownInventory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inventories[id]
}

func (s *shared) keepInventory(id string, own *ownInventory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inventories[id] = own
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
	programs *compile.Cache
	shared   *shared
}

func newReachedFile(file *File, options Options, common *shared) *reachedFile {
	store := secrets.NewStore(file.config, options.Secrets, common.masker)
	return &reachedFile{file: file, options: options, masker: common.masker, store: store, programs: new(compile.Cache), shared: common}
}

// makeDialer gives the file its way to log in.
func (f *reachedFile) makeDialer() error {
	password, err := f.shared.sudoPassword()
	if err != nil {
		return err
	}
	dialer, err := f.shared.logins.Dialer(f.file.config, password)
	if err != nil {
		return inputError(err)
	}
	limit := cmp.Or(f.options.Wait, f.file.config.SSH.Wait)
	if f.waiter == nil && limit != 0 && !f.options.NoWait { // a required file has the outer file's
		notice := func(host, text string) { f.raise(Event{Kind: Notice, Host: host, Text: text}) }
		f.waiter = f.shared.logins.NewWaiter(remote.WaitOptions{Limit: limit, Parallel: f.parallel(), Stop: f.options.Stop}, notice)
	}
	f.dialer = dialer.Waiting(f.waiter)
	return nil
}

func (f *reachedFile) lacksShell(host inventory.Host) bool {
	return f.dialer.Console(host.Target) != nil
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
	// withoutTask is set where the steps are a task's, and is the file as it was opened.
	withoutTask *openFile
	// member is set in an estate.
	member *member
}

// Open reads the file's vars, and finds its hosts. That runs its local commands
// and filters, and the facts that Options.Where reads, and changes no host.
// The context is only for this call. Close the Fleet.
func (f *File) Open(ctx context.Context, options Options) (*Fleet, error) {
	if err := f.checkLoaded(); err != nil {
		return nil, err
	}
	options.Secrets = maps.Clone(options.Secrets)
	fleet := &Fleet{own: &openFile{reachedFile: newReachedFile(f, options, newShared([]*File{f}, options)), hostPatterns: options.HostPatterns, opened: newOpenedRequired()}}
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
	if err := c.options.checkFor(); err != nil {
		return err
	} else if next != nil {
		if err := next.check(c.viewFor(next)); err != nil {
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
	if err := c.readScope(ctx); err != nil {
		return err
	}
	if next != nil {
		if err := (&call{openFile: c.viewFor(next), noSecrets: c.noSecrets}).readSecrets(ctx, next.secrecy(), lastStep(next)); err != nil {
			return err
		}
	}
	if err := c.makeDialer(); err != nil {
		return err
	} else if err := c.findHosts(ctx, nil); err != nil {
		return err
	} else if len(c.found.Hosts) == 0 {
		return fmt.Errorf("%w: %s", ErrNoHosts, c.whyEmpty())
	}
	c.admit(c.found.Hosts)
	if err := cmp.Or(c.checkOverrides(), c.reachRequired()); err != nil {
		return err
	}
	return c.choose(ctx, wanted)
}

// checkOverrides refuses one that nothing reads.
func (f *openFile) checkOverrides() error {
	exec, _ := f.options.For.(ExecOptions)
	return inputError(f.file.config.CheckOverrides(f.found.Hosts, append(slices.Clip(f.options.Where), exec.Script)...))
}

// Close ends the fleet's connections, and cancels its operations. It returns nil.
func (f *Fleet) Close() error {
	if f == nil || f.own == nil {
		return nil
	}
	f.end()
	f.own.shared.logins.Close()
	return nil
}

func (f *reachedFile) parallel() int { return cmp.Or(f.options.Parallel, f.file.config.SSH.Parallel) }
func (f *reachedFile) stopped() bool { return parallel.Closed(f.options.Stop) }

func (f *reachedFile) warn(message string) { f.options.warn(f.masker, message) }
