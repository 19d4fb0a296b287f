package fleet

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/sub/sub/provision"
)

// Memory is what a loop carries from one Provision to the next, so that trying
// again does no harm. A once-step that failed is left alone until it or its inputs
// change, and no batch starts while a host that was left marked is missing.
//
// The zero value is empty, and it can be stored as JSON. Calls that share one must not overlap.
type Memory struct {
	// Hosts holds, by name, only those with something to remember. Delete one to forget it.
	Hosts map[string]HostMemory `json:"hosts,omitempty"`
	// Required holds the same for each file that StepOptions.WithRequired runs, by its ledger's folder.
	Required map[string]*Memory `json:"required,omitempty"`
	// Files holds the same for each file of an estate, by its path.
	Files map[string]*Memory `json:"files,omitempty"`
}

// HostMemory is how a host was left.
type HostMemory struct {
	// Generation is the file's. A file of another pays this no heed.
	Generation string `json:"gen"`
	Marked     bool   `json:"marked,omitempty"`
	// Failed holds the version of each once-step that failed, by its name.
	Failed map[string]string `json:"failed,omitempty"`
}

// retryState is one run's use of a Memory.
type retryState struct {
	memory     *Memory
	generation string

	mu    sync.Mutex
	asked map[hostStep]string // versions
}

type hostStep struct{ host, step string }

func newRetryState(memory *Memory, generation string) *retryState {
	if memory == nil {
		memory = &Memory{}
	}
	if memory.Hosts == nil {
		memory.Hosts = map[string]HostMemory{}
	}
	return &retryState{memory: memory, generation: generation, asked: map[hostStep]string{}}
}

func (r *retryState) of(host string) HostMemory {
	if known := r.memory.Hosts[host]; known.Generation == r.generation {
		return known
	}
	return HostMemory{Generation: r.generation}
}

func (r *retryState) hasFailed(host, step, version string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked[hostStep{host, step}] = version
	return r.of(host).Failed[step] == version
}

// missing returns the hosts that were left marked, and are not present.
func (r *retryState) missing(present func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.memory.Hosts)), func(name string) bool { return !r.of(name).Marked || present(name) })
}

func (r *retryState) learn(result provision.Result) {
	known := r.of(result.Host)
	switch result.Status {
	case provision.OK, provision.Changed, provision.Skipped:
		known.Failed, known.Marked = nil, result.Marked && result.Status != provision.Skipped
	default:
		known.Marked = result.Marked || known.Marked && len(result.Steps) == 0 // an unread ledger says nothing
	}
	if problem, ok := errors.AsType[*provision.Problem](result.Err); ok && problem.Fault == provision.StepExited {
		if version, once := r.asked[hostStep{result.Host, problem.Step}]; once {
			failed := map[string]string{}
			maps.Copy(failed, known.Failed)
			failed[problem.Step], known.Failed = version, failed
		}
	}
	if known.Marked || len(known.Failed) > 0 {
		r.memory.Hosts[result.Host] = known
	} else if r.memory.Hosts[result.Host].Generation == r.generation {
		delete(r.memory.Hosts, result.Host)
	}
}

// of returns the part of a memory that is about a required file.
func (m *Memory) of(required *File) *Memory {
	if m == nil {
		return nil
	}
	return partOf(&m.Required, required.config.Provision.StateDir)
}

// ofMember returns the part that is about a file of an estate.
func (m *Memory) ofMember(file *File) *Memory {
	if m == nil {
		return nil
	}
	return partOf(&m.Files, file.config.Path)
}

func partOf(parts *map[string]*Memory, key string) *Memory {
	if *parts == nil {
		*parts = map[string]*Memory{}
	}
	if (*parts)[key] == nil {
		(*parts)[key] = &Memory{}
	}
	return (*parts)[key]
}
