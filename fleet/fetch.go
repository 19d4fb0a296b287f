package fleet

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/download"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
)

// FetchOptions says which files Fetch copies, and where to.
type FetchOptions struct {
	// Paths are files on each host, with different base names. They are not patterns.
	Paths []string
	// To is a folder on this machine. Each copy is To/HOST/BASENAME.
	To string
	// Sudo reads them as root.
	Sudo bool
}

func (FetchOptions) secrecy() secrecy { return secretsToMask }

// longestFileName is the limit of the usual file systems, in bytes.
const longestFileName = 255

func (o FetchOptions) check(*openFile) error {
	if len(o.Paths) == 0 {
		return badInput("name a file to fetch")
	} else if o.To == "" {
		return badInput("name the folder for the copies with %s", option.To)
	}
	for _, path := range o.Paths {
		switch name := download.BaseName(path); {
		case path == "" || strings.Contains(path, "\x00") || len(name) > longestFileName:
			return badInput("%.80q cannot be the path of a file", path)
		case name == "":
			return badInput("%q is a folder, and only files are fetched; %s", path, hints.PackFirst)
		}
	}
	if first, second, found := sameName(o.Paths, download.BaseName); found {
		return badInput("the copies of %q and %q would have one name; fetch them into different folders", first, second)
	}
	return nil
}

// sameName finds two items that would be one file. Case is ignored, as some file systems do.
func sameName(items []string, name func(string) string) (first, second string, found bool) {
	seen := map[string]string{}
	for _, item := range items {
		key := strings.ToLower(name(item))
		if earlier, taken := seen[key]; taken && earlier != item {
			return earlier, item, true
		}
		seen[key] = item
	}
	return "", "", false
}

// Fetch copies files from the hosts, of any generation, and writes nothing there.
// A copy is private to the user, is not masked, and replaces an older one only
// once it is whole and verified. Options.Stop gives up the copies that are under way.
func (f *Fleet) Fetch(ctx context.Context, options FetchOptions) (*FetchReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*FetchReport, error) {
		if err := c.prepareFetch(options.To); err != nil {
			return nil, err
		}
		ctx, cancel := c.untilStopped(ctx)
		defer cancel()
		defer c.beginRun(len(c.hosts))()
		report := &FetchReport{hints: c.hintWriter()}
		report.Hosts = parallel.MapInSlots(ctx, c.parallel(), c.hosts, func(ctx context.Context, host inventory.Host) Fetched {
			fetched := c.fetch(ctx, host, options)
			c.hostEnded(host.Name, len(fetched.Failures()) > 0)
			return fetched
		})
		if troubles := report.Troubles(); len(troubles) > 0 {
			return report, failure(troubles)
		}
		return report, nil
	})
}

// prepareFetch makes the folder, if each host can have one of its own in it.
func (c *call) prepareFetch(dir string) error {
	var names []string
	for _, host := range c.hosts {
		if c.lacksShell(host) {
			return badInput(`%s has shell = "none", and a copy needs a shell; have the host print the file, with sub exec`, host.Name)
		} else if len(download.FolderName(host.Name)) > longestFileName {
			return badInput("the name of the host %s is too long for a folder; give it a shorter one in the inventory", host.Name)
		}
		names = append(names, host.Name)
	}
	if first, second, found := sameName(names, download.FolderName); found {
		return badInput("the hosts %s and %s would share a folder; fetch from each into a different one, with %s", first, second, option.Limit)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return badInput("%s: %w", option.To, err)
	}
	return nil
}

// fetch goes on after a file that fails, but not after a login that does.
func (c *call) fetch(ctx context.Context, host inventory.Host, options FetchOptions) Fetched {
	fetched, m := Fetched{Host: host.Name}, c.masker
	folder := download.NewFolder(options.To, host.Name)
	defer folder.Close()
	var source *download.Source
	for i, path := range options.Paths {
		if slices.Contains(options.Paths[:i], path) {
			continue
		}
		var err error
		if source == nil {
			if source, err = c.openSource(ctx, host, options.Sudo); err != nil {
				fetched.Err = m.Err(err)
				return fetched
			}
		}
		file := FetchedFile{Path: path}
		if copied, err := source.Copy(path, folder, c.fetchProgress(host.Name, path)); err == nil {
			file.Local, file.Size, file.Growing = folder.Path(path), copied.Size, copied.Growing
		} else {
			file.Err = m.Err(err)
		}
		fetched.Files = append(fetched.Files, file)
		if source.Spent() {
			source.Close()
			source = nil
		}
	}
	if source != nil {
		source.Close()
	}
	return fetched
}

func (c *call) openSource(ctx context.Context, host inventory.Host, sudo bool) (*download.Source, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	c.raise(Event{Kind: HostBegan, Host: host.Name})
	shell, err := c.dialer.Open(ctx, host.Target)
	if err != nil {
		return nil, err
	}
	if sudo {
		err = shell.Elevate()
	}
	var source *download.Source
	if err == nil {
		source, err = download.NewSource(shell)
	}
	if err != nil {
		shell.Close()
		return nil, err
	}
	return source, nil
}

// fetchProgress raises Fetching now, and returns what raises it a few times a second.
func (c *call) fetchProgress(host, path string) func(done, size int64) {
	name, last := download.BaseName(path), time.Now()
	c.raise(Event{Kind: Fetching, Host: host, Text: name})
	return func(done, size int64) {
		if size > 0 && (done == size || time.Since(last) > time.Second/4) {
			last = time.Now()
			c.raise(Event{Kind: Fetching, Host: host, Text: fmt.Sprintf("%d%% of %s, %s", 100*done/size, plaintext.Bytes(size), name)})
		}
	}
}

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
	// Growing is whether the file was being added to, so that the copy is only its beginning.
	Growing bool
	Err     error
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
		all = append(all, failuresOf(fetched.Host, fetched.Failures())...)
	}
	return troubles(all, r.hints)
}

// MarshalJSON gives the JSON of sub fetch.
func (r FetchReport) MarshalJSON() ([]byte, error) {
	type fileJSON struct {
		Path    string `json:"path"`
		Local   string `json:"local"`
		Size    int64  `json:"size"`
		Error   string `json:"error"`
		Growing bool   `json:"growing,omitempty"`
	}
	type hostJSON struct {
		Name  string     `json:"name"`
		Error string     `json:"error"`
		Files []fileJSON `json:"files"`
		Hints []string   `json:"hints,omitempty"`
	}
	return marshal(map[string][]hostJSON{"hosts": lists.Map(r.Hosts, func(fetched Fetched) hostJSON {
		entry := hostJSON{Name: fetched.Host, Files: lists.Map(fetched.Files, func(file FetchedFile) fileJSON {
			return fileJSON{file.Path, file.Local, file.Size, plaintext.Describe(file.Err, false), file.Growing}
		})}
		var messages []string
		for _, err := range fetched.Failures() {
			messages = append(messages, plaintext.Describe(err, false))
		}
		entry.Error, entry.Hints = strings.Join(messages, "\n"), hintsFor(fetched.Failures(), r.hints)
		return entry
	})})
}
