// Package provider is the sub_fleet resource and the sub_facts data source. It is a
// client of package fleet, from whose keys it makes its schema.
//
//	schema.go    the file's keys as attributes
//	values.go    attributes as the file's values, and facts as attributes
//	settings.go  one block's settings, and the fleet that they open
//	resource.go  the lifecycle; plan.go and apply.go are its two halves
//	findings.go  what sub has found, as diagnostics
package provider

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Source is the address by which a configuration asks for the provider.
const Source = "sub.github.io/sub/sub"

type subProvider struct{ version string }

// New returns what makes the provider.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return subProvider{version} }
}

// credentials is the provider block. None of it ever reaches the state.
type credentials struct {
	privateKey, knownHosts, sudoPassword string
	secrets                              map[string]string
	// known is false until the provider is configured, and while a part is known only at apply.
	known bool
}

func (c credentials) secretNames() []string { return slices.Sorted(maps.Keys(c.secrets)) }

func (p subProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "sub", p.version
}

func (subProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Builds servers over SSH with plain shell. All settings are optional, since the agent and ssh's config work as ever, and none is kept in the state.",
		Attributes: map[string]schema.Attribute{
			"private_key":   schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: "A private key without a passphrase, which is offered first."},
			"known_hosts":   schema.StringAttribute{Optional: true, MarkdownDescription: "Lines that count as those of your known_hosts do."},
			"sudo_password": schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: "For a sudo that asks. By default, `$SUB_SUDO_PASSWORD`."},
			"secrets": schema.MapAttribute{
				Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "Secrets that any step may list. They win over a file's own sources.",
			},
		},
	}
}

func (subProvider) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	block := readBlock(req.Config.Raw)
	given := credentials{
		privateKey: block.text("private_key"), knownHosts: block.text("known_hosts"), sudoPassword: block.text("sudo_password"),
		secrets: map[string]string{}, known: len(block.unknown) == 0,
	}
	for name, value := range block.table("secrets") {
		if secret, _ := value.(string); secret != "" {
			given.secrets[name] = secret
		} else if value != nil {
			resp.Diagnostics.AddAttributeError(path.Root("secrets").AtMapKey(name), "Empty secret", "The secret "+name+" is empty.")
		}
	}
	resp.ResourceData, resp.DataSourceData = given, given
}

func (subProvider) Resources(context.Context) []func() resource.Resource {
	settled := &sync.Map{}
	return []func() resource.Resource{func() resource.Resource { return &fleetResource{settled: settled} }}
}

func (subProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return &factsSource{} }}
}
