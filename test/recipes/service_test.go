package recipes

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// initScript is for a host without systemd. test/vm has one with it.
const initScript = `mkdir /etc/init.d && cat >/etc/init.d/app <<'SCRIPT' && chmod +x /etc/init.d/app
#!/bin/sh
case $1 in
start) [ -e /srv/dies ] || touch /srv/up ;;
stop) rm /srv/up ;;
status) [ -e /srv/up ] || { echo "app is dead"; exit 3; } ;;
esac
SCRIPT`

func TestAServiceWithoutSystemd(t *testing.T) {
	eachShell(t, "service", func(t *testing.T, s *site) {
		s.applies(`unit = "app"`, "start app")
		s.host.Remove("/srv/up")
		s.applies(`unit = "app"`, "start app")
		s.run("rm /srv/up; mkdir /etc/rc2.d; touch /etc/rc2.d/S01app")
		s.applies(`unit = "app", enabled = true`, "start app")
		s.applies(`unit = "app", running = false`, "stop app")
		assert.False(t, s.host.Has("/srv/up"))

		s.host.Touch("/srv/dies")
		s.fails(`unit = "app", running = true`, "app is dead")
		s.fails(`unit = "ap", running = false`, "there is no service ap")
	}, initScript)
}
