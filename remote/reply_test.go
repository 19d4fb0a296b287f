package remote

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMissingNumberIsNotZero(t *testing.T) {
	for line, want := range map[string]exitedReply{
		"exited 0":          {status: 0},
		"exited 137 killed": {status: 137, killed: true},
		"exited":            {status: -1},
		"exited never":      {status: -1},
	} {
		assert.Equal(t, want, parseExited(strings.Fields(line)), line)
	}
}
