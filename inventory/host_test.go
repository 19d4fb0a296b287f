package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStringTakesTheTypeOfTheVarThatItReplaces(t *testing.T) {
	scope := Scope{
		Defaults:  Vars{"tls": true, "workers": 4, "version": 1.1, "mode": true, "zip": "0", "gzip": true, "ratio": 1.5},
		Overrides: Vars{"canary": "false", "weight": "2.5"},
	}
	host := Host{Vars: Vars{"tls": "FALSE", "workers": "8", "version": "1.10", "mode": "auto", "zip": "7", "gzip": "off", "ratio": "2", "canary": true, "weight": 1}}
	want := Vars{"tls": false, "workers": 8, "version": "1.10", "mode": "auto", "zip": "7", "gzip": false, "ratio": 2.0, "canary": false, "weight": 2.5}
	assert.Equal(t, want, scope.Apply([]Host{host})[0].Vars)
}

func TestAnOverrideKeepsItsDefaultsTypeOverACellOfAnother(t *testing.T) {
	scope := Scope{Defaults: Vars{"tls": true}, Overrides: Vars{"tls": "false"}}
	assert.Equal(t, Vars{"tls": false}, scope.Apply([]Host{{Vars: Vars{"tls": "auto"}}})[0].Vars)
}

func TestAUserColumnMayNameADomain(t *testing.T) {
	host, err := hostOf(Vars{"host": "db", "user": `CORP\ops`}, "host")
	require.NoError(t, err)
	assert.Equal(t, `CORP\ops`, host.Target.User)
}

func TestAGroupsHeadingIsNoHost(t *testing.T) {
	_, err := ParseHost("[web]")
	assert.ErrorContains(t, err, "Ansible")
}
