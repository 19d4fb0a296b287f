package fleet

import (
	"os"
	"reflect"
	"slices"
	"sync"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// shared is what all the files of one Open have in common. It is safe for concurrent use.
type shared struct {
	masker   secrets.Masker
	hostKeys map[remote.Target]string
	ways     remote.Ways
	// sudoPassword asks at most once.
	sudoPassword func() (string, error)

	mu      sync.Mutex
	dialers []sharedDialer
	// inventories holds each file's own, by its ID.
	inventories map[string]*ownInventory
	hosts       [][]inventory.Host // of each file that is open
}

// sharedDialer serves the files of one folder that have one [ssh] table.
type sharedDialer struct {
	*remote.Dialer
	file *config.File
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
	_, s.hostKeys, _ = options.givenHosts() // Validate refuses bad ones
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

// dialerFor calls create unless another file has a dialer that will do, which has asked for any passphrase and holds the jump hosts.
func (s *shared) dialerFor(file *config.File, create func() (*remote.Dialer, error)) (dialer *remote.Dialer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.dialers, func(d sharedDialer) bool { return d.file.Dir == file.Dir && reflect.DeepEqual(d.file.SSH, file.SSH) }); i >= 0 {
		dialer = s.dialers[i].Dialer
	} else if dialer, err = create(); err != nil {
		return nil, err
	} else {
		s.dialers = append(s.dialers, sharedDialer{dialer, file})
	}
	s.ways.Add(file.ID, dialer)
	return dialer, nil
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

func (s *shared) addHosts(hosts []inventory.Host) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts = append(s.hosts, hosts)
}

// namesAt returns what the first file that has any calls the hosts at a target, for events.
func (s *shared) namesAt(target remote.Target) (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; i < len(s.hosts) && names == nil; i++ {
		for _, host := range s.hosts[i] {
			if host.Target.String() == target.String() {
				names = append(names, host.Name)
			}
		}
	}
	if names == nil {
		return []string{target.String()}
	}
	return names
}

func (s *shared) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dialer := range s.dialers {
		dialer.Close()
	}
}
