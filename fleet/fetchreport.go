package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

// FetchReport is what Fetch copied.
type FetchReport struct {
	Hosts []Fetched

	hints hints.Writer
}

// Fetched is what came from one host.
type Fetched struct {
	Host string
	// Files are those that were tried, in the order of FetchOptions.Paths.
	Files []FetchedFile
	// Err is why the rest were not: the login or sudo failed, or the call was cut short.
	Err error
}

// FetchedFile is one file of one host.
type FetchedFile struct {
	// Path is on the host.
	Path string
	// Local is where the copy is, and Size its length in bytes. Neither is set if Err is.
	Local string
	Size  int64
	Err   error
}

// Failures returns the error of each file that has one, and then Err.
func (f Fetched) Failures() []error {
	var all []error
	for _, file := range f.Files {
		if file.Err != nil {
			all = append(all, fmt.Errorf("%s: %w", strings.ReplaceAll(file.Path, "\n", `\n`), file.Err))
		}
	}
	if f.Err != nil {
		all = append(all, f.Err)
	}
	return all
}

// Troubles groups the hosts' failures by their cause.
func (r *FetchReport) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	var all []advice.HostFailure
	for _, fetched := range r.Hosts {
		for _, err := range fetched.Failures() {
			all = append(all, advice.HostFailure{Host: fetched.Host, Err: err})
		}
	}
	return troubles(all, r.hints)
}

// MarshalJSON gives the JSON of sub fetch.
func (r FetchReport) MarshalJSON() ([]byte, error) {
	type fileJSON struct {
		Path  string `json:"path"`
		Local string `json:"local"`
		Size  int64  `json:"size"`
		Error string `json:"error"`
	}
	type hostJSON struct {
		Name  string     `json:"name"`
		Error string     `json:"error"`
		Files []fileJSON `json:"files"`
		Hints []string   `json:"hints,omitempty"`
	}
	return marshal(map[string][]hostJSON{"hosts": lists.Map(r.Hosts, func(fetched Fetched) hostJSON {
		entry := hostJSON{Name: fetched.Host, Files: lists.Map(fetched.Files, func(file FetchedFile) fileJSON {
			return fileJSON{file.Path, file.Local, file.Size, plaintext.Describe(file.Err, false)}
		})}
		var messages []string
		for _, err := range fetched.Failures() {
			messages = append(messages, plaintext.Describe(err, false))
			entry.Hints = slices.Compact(append(entry.Hints, r.hints.Hints(advice.For(err))...))
		}
		entry.Error = strings.Join(messages, "\n")
		return entry
	})})
}
