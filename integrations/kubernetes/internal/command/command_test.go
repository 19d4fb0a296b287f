package command

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAllowedBlocks(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.0/24, 2001:db8::/32": "[192.0.2.0/24 2001:db8::/32] <nil>",
		"192.0.2.7":                   "[192.0.2.7/32] <nil>",
		"192.0.2.7/24":                "write 192.0.2.0/24, or 192.0.2.7 alone",
		"example.org":                 `"example.org" is neither`,
		"192.0.2.0/24,":               `"" is neither`,
	} {
		assert.Contains(t, fmt.Sprintln(parseBlocks(strings.Split(text, ","))), want)
	}
	_, err := parseBlocks(nil)
	assert.ErrorContains(t, err, "give the addresses")
}
