package planwords

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChangedItems(t *testing.T) {
	for _, c := range [][3]string{
		{`["a","b","b","c"]`, `["b","c","d"]`, `- "a"|- "b"|+ "d"`},
		{`[1,2]`, `[2,1]`, `  the same items, in another order`},
		{`{"a":1,"b":{"c":[1]},"x y":0}`, `{"a":2,"b":{"c":[1,2]},"d":{}}`, `- a: 1|+ a: 2|+ b.c: 2|+ d: {}|- "x y": 0`},
		{`[{"name":"ann","groups":[]},{"name":"bo"}]`, `[{"name":"cy"},{"name":"ann","groups":["a"]}]`, `+ ann.groups: "a"|- {"name":"bo"}|+ {"name":"cy"}`},
		{`[{"a":1}]`, `[{"a":2}]`, `- {"a":1}|+ {"a":2}`},
		{`["a"]`, `["a","b\n- c"]`, `+ "b\n- c"`},
		{`[]`, `{}`, `- []|+ {}`},
		{`1`, `2`, ``},
		{`[1,***]`, `[1]`, ``},
		{`[1, 2]`, `[1,2]`, ``},
	} {
		assert.Equal(t, c[2], strings.ReplaceAll(changedItems(&c[0], &c[1]), "\n", "|"), c[0])
	}
}
