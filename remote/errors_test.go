package remote

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCausesAreClassified(t *testing.T) {
	for cause, want := range map[Cause]struct{ temporary, sudoFailed bool }{
		NoConnection: {temporary: true}, Lost: {temporary: true}, LoginRefused: {}, ChangedKey: {},
		SudoPasswordNeeded: {sudoFailed: true}, SudoRefused: {sudoFailed: true},
	} {
		failure := &Error{Cause: cause}
		assert.Equal(t, want.temporary, Temporary(fmt.Errorf("web1: %w", failure)), cause)
		assert.Equal(t, want.sudoFailed, failure.SudoFailed(), cause)
	}
}
