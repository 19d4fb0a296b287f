package shellvar

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRead(t *testing.T) {
	for script, want := range map[string]string{
		`echo $a "${b:-x}" ${#c} ${!d} $a`:                         "a b c d",
		`echo $((a + b * 2)); ((c > 1))`:                           "a b c",
		`printenv a; jq -n env.b; awk 'BEGIN{print ENVIRON["c"]}'`: "a b c",
		`os.environ["a"], os.environ.get('b'), os.getenv("c")`:     "a b c",
		`ENV['a']; ENV.fetch("b"); process.env.c`:                  "a b c",
		`mkdir /srv/data; env name=1 run; echo $1 $$`:              "",
	} {
		assert.Equal(t, want, strings.Join(Read(script), " "), script)
	}
}
