package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/preview"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// RenderReport is what Render has written.
type RenderReport struct {
	Hosts []RenderedHost `json:"hosts"`
}

// RenderedHost is one host's folder, and its files.
type RenderedHost = preview.Host

// RenderedFile is one that a host would get.
type RenderedFile = preview.File

var errNoLogin = errors.New("rendering dials no host")

// Render writes the files that the chosen hosts would get, those of required files too, below to/HOST. It
// dials no host, takes each for reachable, and reads no secret: each is "***", as is a Vault var.
func (f *File) Render(ctx context.Context, options Options, to string) (*RenderReport, error) {
	if to == "" {
		return nil, badInput("name the folder for the files with %s", option.To)
	}
	opened, err := f.Open(ctx, options.offline(func(context.Context, string) ([]string, error) { return nil, errNoLogin }))
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return operate(ctx, opened, StepOptions{NoSecrets: true}, func(ctx context.Context, c *call) (*RenderReport, error) {
		files := map[string][]provision.Preview{}
		if err := c.inEachFile(ctx, func(part *call) error { return part.addPreviews(files) }); err != nil {
			return nil, err
		}
		report := new(RenderReport)
		for _, host := range c.hosts {
			written, err := preview.Write(to, host.Name, files[host.Name], c.masker.Text)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return nil, fmt.Errorf("cannot write the files of %s: %w", host.Name, err)
			}
			report.Hosts = append(report.Hosts, written)
		}
		return report, nil
	})
}

// addPreviews adds the file's to each host's, by the name that it has in the file that was opened.
func (c *call) addPreviews(files map[string][]provision.Preview) error {
	program, err := c.program(compile.Kind{})
	if err != nil {
		return err
	} else if err := c.checkStepVars(compile.Kind{}, ""); err != nil {
		return err
	}
	all := lists.Map(c.all, func(host inventory.Host) inventory.Host {
		host.Vars = maps.Clone(host.Vars)
		for _, name := range c.secretVars {
			if secret, has := host.Vars[name]; has {
				host.Vars[name] = value.MapLeaves(secret, func(any) any { return mask.Masked })
			}
		}
		return host
	})
	inputs := provision.Inputs{Secrets: map[string]value.Secret{}, SecretVars: c.secretVars, Names: c.found.Names}
	inputs.OnSecret = func(derived string) {
		if !strings.Contains(derived, mask.Masked) { // such as a hash, which would pass for the real one
			c.masker.AddUnlisted(derived)
		}
	}
	for _, name := range c.file.config.SecretNames() {
		inputs.Secrets[name] = value.TextSecret(mask.Masked)
	}
	if c.hostPatterns == nil {
		inputs.Fleet = all
	}
	isChosen := choose.Among(c.hosts)
	hosts := slices.DeleteFunc(slices.Clone(all), func(host inventory.Host) bool { return !isChosen(host.Name) })
	previews, err := program.Preview(hosts, inputs)
	if err != nil {
		return inputError(c.file.config.Locate(err))
	}
	for i, host := range hosts {
		files[c.rootName(host.Name)] = append(files[c.rootName(host.Name)], previews[i]...)
	}
	return nil
}
