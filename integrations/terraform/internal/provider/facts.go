package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/sub/sub/fleet"
)

type factsSource struct{ credentials credentials }

var (
	_ datasource.DataSourceWithConfigure      = (*factsSource)(nil)
	_ datasource.DataSourceWithValidateConfig = (*factsSource)(nil)
)

func (*factsSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_facts"
}

func factsSchema() schema.Schema {
	attributes := map[string]schema.Attribute{
		"hosts": schema.DynamicAttribute{Required: true, MarkdownDescription: hostsDoc},
		"wait":  schema.StringAttribute{Optional: true, MarkdownDescription: "How long to keep trying a machine that is still booting. By default, not at all."},
		"facts": schema.DynamicAttribute{Computed: true, MarkdownDescription: "Each host's facts, as in `facts.web1.cores`, each of its `type`."},
	}
	for name, attribute := range attributesOf(fileKeys(), false) {
		if slices.Contains([]string{"ssh", "vars", "query"}, name) {
			attributes[name] = attribute
		}
	}
	return schema.Schema{Attributes: attributes, MarkdownDescription: "Gathers facts from hosts with shell, and writes nothing there. A fact that cannot be read is an error."}
}

func (*factsSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = factsSchema()
}

func (d *factsSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.credentials, _ = req.ProviderData.(credentials)
}

func (*factsSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	found := &findings{to: &resp.Diagnostics}
	s := readSettings(req.Config.Raw, credentials{}, found)
	if s.values["query"] == nil && !s.unknownAt(at("query")) {
		found.errorAt(at("query"), "No facts", "name the facts to gather")
	}
	for name, value := range s.table("query") {
		if fact, _ := value.(map[string]any); fact["secret"] == true {
			found.errorAt(at("query").key(name).key("secret"), "Secret fact", "a data source's values are kept in the state; read this one with a step's let instead")
		}
	}
	if !resp.Diagnostics.HasError() {
		s.check(ctx, found)
	}
}

func (d *factsSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	found := &findings{to: &resp.Diagnostics}
	if !d.credentials.known {
		resp.Diagnostics.AddError("The provider's settings are not known yet", "Add depends_on for what they come from, so that the facts are read during the apply.")
		return
	}
	s := readSettings(req.Config.Raw, d.credentials, found)
	facts, err := s.gather(ctx, found)
	if resp.Diagnostics.HasError() && errors.Is(err, fleet.ErrFailed) || found.fail(s, err) {
		return
	}
	setDynamic(ctx, &resp.State, "facts", facts, &resp.Diagnostics)
}

func (s settings) gather(ctx context.Context, found *findings) (map[string]any, error) {
	facts := map[string]any{}
	file, err := s.load()
	if err != nil || len(s.hosts) == 0 {
		return facts, err
	}
	hosts, err := s.open(ctx, file, session{hosts: s.hosts, pins: pinsFor(settings{}, nil), wait: s.wait}, found)
	if err != nil {
		return nil, err
	}
	defer hosts.Close()
	report, err := hosts.Query(ctx, fleet.QueryOptions{})
	if report == nil {
		return nil, err
	}
	for _, answers := range report.Hosts {
		facts[answers.Host] = answers.Facts
	}
	for _, trouble := range report.Troubles() {
		found.trouble(trouble, advise(trouble, false), true)
	}
	return facts, err
}
