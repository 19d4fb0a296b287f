package prompt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// echoing answers each question with itself, and counts them.
func echoing(asked *int) *Prompter {
	return New(func(question string) (string, error) {
		*asked++
		return question, nil
	})
}

func TestEachAccountsPasswordIsAskedForOnce(t *testing.T) {
	var asked int
	prompter := echoing(&asked)
	for _, test := range []struct {
		user, jump, want string
		asked            int
	}{
		{"ops", "", "SSH password for ops: ", 1},
		{"ops", "", "SSH password for ops: ", 1},
		{"ops", "gate", "SSH password for ops@gate: ", 2},
		{"root", "", "SSH password for root: ", 3},
	} {
		answer, err := prompter.Password(test.user, test.jump)
		require.NoError(t, err)
		assert.Equal(t, test.want, answer)
		assert.Equal(t, test.asked, asked)
	}
}

func TestAnUnattendedLoginOnlyRepeatsAnswers(t *testing.T) {
	var asked int
	attended := echoing(&asked)
	unattended := attended.ForLogin(true)
	assert.False(t, unattended.MayHavePassword("ops", ""))
	_, err := unattended.Password("ops", "")
	assert.ErrorIs(t, err, errUnattended)

	want, err := attended.Password("ops", "")
	require.NoError(t, err)
	assert.True(t, unattended.MayHavePassword("ops", ""))
	got, err := unattended.Password("ops", "")
	require.NoError(t, err)
	assert.Equal(t, want, got)
	_, err = unattended.Ask("Code: ")
	assert.ErrorIs(t, err, errUnattended)
	assert.Equal(t, 1, asked)
}

func TestNothingIsAskedWithoutATerminal(t *testing.T) {
	assert.False(t, New(nil).MayHavePassword("ops", ""))
	_, err := New(nil).Password("ops", "")
	assert.ErrorIs(t, err, errNoTerminal)
}

func TestAsksForPassword(t *testing.T) {
	for question, want := range map[string]bool{
		"Password: ": true, "ops@db's password: ": true, "One-time password: ": false, "New password: ": false, "Code: ": false,
	} {
		assert.Equal(t, want, AsksForPassword(question), question)
	}
}
