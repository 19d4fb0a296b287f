package suggest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHint(t *testing.T) {
	known := []string{"timeout", "retries", "reboot_timeout"}
	for name, want := range map[string]string{
		"timout": `; did you mean "timeout"?`, "RETRIES": `; did you mean "retries"?`, "reboot": `; did you mean "reboot_timeout"?`,
		"colour": "; expected one of timeout, retries, reboot_timeout",
	} {
		assert.Equal(t, want, Hint(name, known))
	}
	assert.Empty(t, Hint("a", nil))
}
