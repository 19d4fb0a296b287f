package changes

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/program"
)

func TestAManifestKeepsNoSecretAndStillTellsOfOne(t *testing.T) {
	compiled, err := program.Compile(program.Spec{Generation: "g", Steps: []program.StepSpec{{Name: "a", Script: ": $vault $url $long $bytes $plain", Secrets: []string{"PW"}}}})
	require.NoError(t, err)
	s := compiled.Steps[0]
	bind := func(vault, plain string) *program.Binding {
		host := inventory.Host{Vars: inventory.Vars{"vault": vault, "url": "db://hunter@x", "long": strings.Repeat("x", 20_000), "bytes": "\xff", "plain": plain}}
		bound, err := compiled.Bind([]inventory.Host{host}, program.Inputs{Secrets: map[string]value.Secret{"PW": value.TextSecret("hunter")}, SecretVars: []string{"vault"}}, 1)
		require.NoError(t, err)
		return bound[0]
	}
	first := bind("swordfish", "1")
	lock := lockfile.Lock{Checksum: s.Checksum, Inputs: first.Wanted()[0].Inputs}
	kept := first.ManifestFor(s, lock, program.Beside{})
	assert.NotRegexp(t, "hunter|swordfish|xxxx", kept)

	for want, bound := range map[string]*program.Binding{
		``:                      first,
		`var plain: "1" -> "2"`: bind("swordfish", "2"),
		`var plain: "1" -> "2"; secret PW or url or vault: changed`: bind("trout", "2"),
	} {
		causes, _ := comparison{bound: bound, step: s, lock: lock, old: program.ParseManifest(kept)}.inputs()
		var lines []string
		for _, cause := range causes {
			if cause.Old != nil {
				cause.Old, cause.New = new(mask.New(nil).Text(*cause.Old)), new(mask.New(nil).Text(*cause.New))
			}
			lines = append(lines, cause.String())
		}
		assert.Equal(t, want, strings.Join(lines, "; "))
	}
}
