package provision

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
)

func TestACauseIsOneLineThatShowsTheDifference(t *testing.T) {
	long := strings.Repeat("é", 200)
	for want, cause := range map[string]Cause{
		`var v: "" -> "a\nb"`:     {Change: WasChanged, Old: new(""), New: new("a\nb")},
		`var v: removed, was "a"`: {Change: WasRemoved, Old: new("a")},
		`var v: "…éééééééééé1" -> "…éééééééééé2"`: {Change: WasChanged, Old: new(long + "1"), New: new(long + "2")},
	} {
		cause.Kind, cause.Name = CauseVar, "v"
		assert.Equal(t, want, cause.String())
	}
}

func TestAManifestKeepsNoSecretAndStillTellsOfOne(t *testing.T) {
	program, err := Compile(Spec{Generation: "g", Steps: []Step{{Name: "a", Script: ": $vault $url $long $bytes $plain", Secrets: []string{"PW"}}}})
	require.NoError(t, err)
	s := program.steps[0]
	bind := func(vault, plain string) *binding {
		binder, err := program.newBinder(Inputs{Secrets: map[string]string{"PW": "hunter"}, SecretVars: []string{"vault"}}, len(program.steps))
		require.NoError(t, err)
		bound, err := binder.bind(inventory.Host{Vars: inventory.Vars{
			"vault": vault, "url": "db://hunter@x", "long": strings.Repeat("x", 20_000), "bytes": "\xff", "plain": plain,
		}})
		require.NoError(t, err)
		return bound
	}
	first := bind("swordfish", "1")
	lock := lockfile.Lock{Checksum: s.checksum, Inputs: first.history()[0].Inputs}
	kept := first.manifestFor(s, lock)
	assert.NotRegexp(t, "hunter|swordfish|xxxx", kept)

	for want, bound := range map[string]*binding{
		``:                      first,
		`var plain: "1" -> "2"`: bind("swordfish", "2"),
		`var plain: "1" -> "2"; secret PW or url or vault: changed`: bind("trout", "2"),
	} {
		causes, _ := comparison{bound: bound, step: s, lock: lock, old: parseManifest(kept)}.inputs()
		var lines []string
		for _, cause := range causes {
			lines = append(lines, cause.String())
		}
		assert.Equal(t, want, strings.Join(lines, "; "))
	}
}

func TestAnEngineWithoutSecretsChangesNoHost(t *testing.T) {
	spec, host := specOf("a"), &memoryHost{}
	spec.Steps[0].Secrets = []string{"PW"}
	engine := engineFor(t, spec, Options{Inputs: Inputs{NoSecrets: true}}, host)
	assert.ErrorContains(t, engine.Provision(t.Context())[0].Err, "can only plan")
	assert.ErrorContains(t, engine.Adopt(t.Context(), "")[0].Err, "can only plan")
	assert.Empty(t, host.starts())
}
