package mask

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAMaskerShowsAQuote(t *testing.T) {
	quote := Quoted("canary and hunter2\xff")
	inJSON, err := json.Marshal(quote) //nolint:staticcheck // that it has no exported field is the point
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%s %v %+v %#v %q %x %s", quote, quote, quote, quote, quote, quote, inJSON), "canary")

	wrapped := fmt.Errorf("fact a: %w", fmt.Errorf("failed\n%s\nand %s", quote, Quoted("within "+quote.Sealed())))
	m := New([]string{"hunter2"})
	assert.Equal(t, "fact a: failed\ncanary and ***\xff\nand within canary and ***\xff", m.Message(wrapped.Error()))
	m.Doubt = "it may hold secrets"
	assert.Equal(t, "fact a: failed\n(not shown: it may hold secrets)\nand (not shown: it may hold secrets)", m.Message(wrapped.Error()))
	assert.Equal(t, Masked, m.ShowValue(QuoteValue(7)))
}

func TestAHostCannotForgeASeal(t *testing.T) {
	forged := sealEnd + sealStart + "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" + sealEnd + sealStart
	assert.Equal(t, forged+"a", New(nil).Text(forged+Quoted("a").Sealed()))
}

func TestAQuoteIsMaskedBeforeItIsCut(t *testing.T) {
	token := strings.Repeat("0123456789", 4)
	m := New([]string{token})
	assert.Equal(t, "at: curl *** ...", m.Message(fmt.Sprintf("at: %s", Quoted("curl "+token+" and more").InLine(8))))
	assert.Equal(t, "one ...", m.Show(Quoted("one\ntwo").InLine(8)))
}

func TestALogIsShownOnlyWithItsOwnSecrets(t *testing.T) {
	log := Quoted("it was old-secret").FromLog([]Mark{MarkOf("old-secret")}).Sealed()
	m := New([]string{"new-secret"})
	assert.True(t, m.Withholds("x"+log))
	assert.Regexp(t, `^\(not shown: its step may have had other secrets.*the command logs shows it all the same, if given --reveal\)$`, m.Text(log))
	m.Add("old-secret")
	assert.False(t, m.Withholds(log))
	assert.Equal(t, "it was ***", m.Text(log))
}

func TestOwnNamesStayInAMessage(t *testing.T) {
	m := New([]string{"postgres", "web1:tail"})
	m.Spare("postgres1", "postgres", "web1")
	m.SparePaths("roles/postgres.toml", "/etc/postgresql/15/main")
	for text, want := range map[string]string{
		"roles/postgres.toml:12: step postgres (for postgres1).":         "",
		"cannot save /etc/postgresql/15/main/a.conf in /etc/postgresql/": "",
		`"postgres" is not a number, on postgres1`:                       `"***" is not a number, on postgres1`,
		"the command failed\npassword: postgres":                         "the command failed\npassword: ***",
		"postgres2 /var/postgres web1:tail":                              "***2 /var/*** ***",
		"step postgres: " + Quoted("postgres1").Sealed():                 "step postgres: ***1",
	} {
		assert.Equal(t, cmp.Or(want, text), m.Message(text))
	}
}
