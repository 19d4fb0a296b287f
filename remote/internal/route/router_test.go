package route

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

type fakeJump struct {
	path   string // the jump hosts that lead to it, and its own name
	closed bool
}

func (j *fakeJump) Alive() bool { return !j.closed }
func (j *fakeJump) Close()      { j.closed = true }

// network records the logins of a client that connects to nothing.
type network struct {
	router  *Router[*fakeJump]
	failure error // of every login to a jump host
	logins  []string
	jumps   []*fakeJump
}

func newNetwork() *network {
	n := new(network)
	logIn := func(hop *sshhop.Hop, through *fakeJump) string {
		path := hop.Target.Host
		if through != nil {
			path = through.path + ">" + path
		}
		n.logins = append(n.logins, path)
		return path
	}
	n.router = New(Options[*fakeJump]{
		Resolver: new(sshconfig.Resolver),
		ConnectJump: func(_ *deadline.Deadline, hop *sshhop.Hop, through *fakeJump) (*fakeJump, error) {
			jump := &fakeJump{path: logIn(hop, through)}
			n.jumps = append(n.jumps, jump)
			return jump, n.failure
		},
		StartShell: func(_ *deadline.Deadline, host *sshhop.Hop, through *fakeJump) (*transport.Process, error) {
			logIn(host, through)
			return new(transport.Process), nil
		},
	})
	return n
}

func (n *network) reach(t *testing.T, jumps, name string, request transport.Request) error {
	t.Helper()
	flags, err := sshconfig.ParseFlags("-J", jumps)
	require.NoError(t, err)
	request.Target.Host = name
	host, err := n.router.WithFlags(flags).Prepare(t.Context(), request)
	if err == nil {
		_, err = host.Start(nil)
	}
	return err
}

func TestHostsShareTheirJumpHostsWhileThoseLive(t *testing.T) {
	n := newNetwork()
	require.NoError(t, n.reach(t, "none", "direct", transport.Request{}))
	require.NoError(t, n.reach(t, "a,b", "web1", transport.Request{}))
	require.NoError(t, n.reach(t, "a,b", "web2", transport.Request{Unattended: true}))
	n.jumps[1].Close()
	require.NoError(t, n.reach(t, "a,b", "web3", transport.Request{}))
	assert.Equal(t, []string{"direct", "a", "a>b", "a>b>web1", "a>b>web2", "a>b", "a>b>web3"}, n.logins)

	n.router.Close()
	assert.False(t, slices.ContainsFunc(n.jumps, (*fakeJump).Alive))
}

func TestWhenAJumpHostThatFailedIsTriedAgain(t *testing.T) {
	var plain transport.Request
	for name, test := range map[string]struct {
		cause         hosterr.Cause
		first, second transport.Request
		between       time.Duration
		logins        int
	}{
		"no connection, at once":      {hosterr.NoConnection, plain, plain, 0, 1},
		"no connection, later":        {hosterr.NoConnection, plain, plain, time.Second, 2},
		"refused":                     {hosterr.LoginRefused, plain, plain, time.Hour, 1},
		"refused in a boot, too soon": {hosterr.LoginRefused, plain, transport.Request{MayBeBooting: true}, time.Second, 1},
		"refused in a boot, later":    {hosterr.LoginRefused, plain, transport.Request{MayBeBooting: true}, time.Minute, 2},
		"refused while unattended":    {hosterr.LoginRefused, transport.Request{Unattended: true}, plain, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newNetwork()
				n.failure = &hosterr.Error{Cause: test.cause, Message: "failed"}
				assert.EqualError(t, n.reach(t, "a,b", "web1", test.first), "jump host a: failed")
				time.Sleep(test.between)
				assert.EqualError(t, n.reach(t, "a,b", "web2", test.second), "jump host a: failed")
				assert.Equal(t, slices.Repeat([]string{"a"}, test.logins), n.logins)
			})
		})
	}
}
