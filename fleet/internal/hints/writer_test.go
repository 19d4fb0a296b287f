package hints

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/fleet/internal/advice"
)

func TestAHintRepeatsTheRun(t *testing.T) {
	writer := New(Invocation{Files: []string{"my web.toml"}, Vars: map[string]string{"pw": "hunter"}, Limit: []string{"group:web"}},
		func(text string) bool { return text == "hunter" })
	writer.Steps.Through = "b"
	const run = `sub provision --through b -f 'my web.toml' --var "pw=${pw:?}"`
	for want, hosts := range map[string][]string{
		run + " --limit a,b":       {"a", "b"},
		run + " --limit group:web": strings.Split("abcdefghi", ""),
	} {
		assert.Equal(t, []string{"once the host is back, this picks up where it was: " + want}, writer.Hints(advice.Remedy{Action: advice.AwaitHost, Hosts: hosts}))
	}
}

func TestAHintThatSettlesNamesEveryHost(t *testing.T) {
	hints := Writer{}.Hints(advice.Remedy{Action: advice.FinishAdoption, Hosts: strings.Split("abcdefghi", "")})
	assert.Equal(t, []string{"to finish it: sub resolve --done --limit a,b,c,d,e,f,g,h,i"}, hints)
}
