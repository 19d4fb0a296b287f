package document

import (
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"
)

// requireTheLibrarysVerdict holds the reader's own rules to those of the decoder.
func requireTheLibrarysVerdict(t *testing.T, text string) {
	t.Helper()
	root, err := ParseTOML("f", text)
	theirs := toml.Unmarshal([]byte(text), new(map[string]any))
	if err == nil && !holdsDate(root) { // a date is refused later, valid or not
		require.NoError(t, theirs, text)
	} else if err != nil && !strings.Contains(err.Error(), "finite") && !strings.Contains(err.Error(), "parts") {
		require.Error(t, theirs, "%s\n%v", text, err)
	}
}

func holdsDate(n *Node) bool {
	found := n.Kind == Date
	for _, value := range n.Entries {
		found = found || holdsDate(value)
	}
	for _, item := range n.Items {
		found = found || holdsDate(item)
	}
	return found
}

func TestWhatMayBeDefinedTwice(t *testing.T) {
	lines := []string{"[a]", "[[a]]", "[a.b]", "[[a.b]]", "[a.b.c]", "a.b = 1", "b.c = 1", "b.d = 1", "a = {b.c = 1}", "b = [{}]", "b = 1"}
	for _, first := range lines {
		for _, second := range lines {
			for _, third := range lines {
				requireTheLibrarysVerdict(t, first+"\n"+second+"\n"+third)
			}
		}
	}
}

func FuzzTOML(f *testing.F) {
	for _, seed := range []string{"[provision]\ngen = 'g'\n[[provision.cmds]]\nname = 'a'\n", "a = [0x1, 1_0.5, -0, 01, 1__0]", "a = {b = 1, b.c = 2}", "a = '''\nb\n''''", `a = "\x`, "a ="} {
		f.Add(seed)
	}
	f.Fuzz(requireTheLibrarysVerdict)
}
