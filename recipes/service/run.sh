#!/bin/sh
# Starts, stops, enables or disables one service. As a probe, it only says what it would do.
# shellcheck disable=SC2154 # sub sets the params
set -eu
PATH=$PATH:/usr/sbin:/sbin
status=0

fail() { printf '%s\n' "$*" >&2; exit 1; }

# would says what is to be done, and succeeds if it is to be done now.
would() { printf '%s\n' "$*"; [ -z "$SUB_PROBE" ] || { status=1; return 1; }; }

# Each way to manage services has the same functions. is_running and is_enabled print true or false, or else a state between.
if [ -d /run/systemd/system ]; then
	show() { systemctl show -p "$1" "$name" | cut -d= -f2-; }
	name=$unit
	[ -n "$SUB_PROBE" ] || systemctl daemon-reload # a unit may be new, or edited
	name=$(show Id)                                # an alias cannot be enabled, and its unit can
	exists() { [ "$(show LoadState)" != not-found ]; }
	is_running() { show ActiveState | sed -E 's/^(active|reloading)$/true/; s/^(inactive|failed)$/false/'; }
	# It exits 0 for static, too, so the word counts.
	is_enabled() { systemctl is-enabled "$name" 2>/dev/null | sed -E 's/^enabled$/true/; s/^(disabled|enabled-runtime|linked.*)$/false/'; }
	this_run() { show InvocationID; }
	log() { journalctl --no-pager -n 10 -u "$name"; }
	act() { [ "$1" != start ] || systemctl reset-failed "$name" 2>/dev/null || :; systemctl "$1" "$name"; }
else
	name=${unit%.service}
	exists() { [ -e "/etc/init.d/$name" ] || ! LC_ALL=C service "$name" status 2>&1 | grep -qiE 'unrecognized|not found|does not exist'; }
	is_running() { if service "$name" status >/dev/null 2>&1; then echo true; else echo false; fi; }
	is_enabled() { if [ -n "$(find /etc/rc[2-5].d -name "S[0-9][0-9]$name" 2>/dev/null)" ]; then echo true; else echo false; fi; }
	this_run() { :; }
	log() { service "$name" status; }
	act() { case $1 in *able) update-rc.d "$name" defaults && update-rc.d "$name" "$1" ;; *) service "$name" "$1" ;; esac; }
fi

# Without either folder, nothing starts services at boot.
if [ -z "${running-}${enabled-}" ] && { [ -d /run/systemd/system ] || [ -d /etc/rc2.d ]; }; then enabled=true; fi
[ "${enabled-}" = false ] || running=${running-true}

# change WANTED FOUND VERB_FOR_TRUE VERB_FOR_FALSE succeeds if it has acted.
change() {
	case $1 in '' | "$2") return 1 ;; true) verb=$3 ;; false) verb=$4 ;; esac
	would "$verb $unit" || return 1
	act "$verb" || fail "$(log 2>&1; echo "cannot $verb $unit")"
}

if ! exists; then
	[ -n "$SUB_PROBE" ] || fail "there is no service $unit"
	change "${enabled-}" unknown enable disable || :
	change "${running-}" unknown start stop || :
	fail "(an earlier step must bring $unit, which is not there yet)"
fi

found=$(is_enabled)
case ${enabled-}:$found in
:* | *:true | *:false) ;;
false:masked) found=false ;;
*) fail "$unit is $found, so it can be neither enabled nor disabled; give only running" ;;
esac
if change "${enabled-}" "$found" enable disable; then
	[ "$(is_enabled)" = "$enabled" ] || fail "enabled is still not $enabled for $unit"
fi

if change "${running-}" "$(is_running)" start stop; then
	# A service that dies at once has started well.
	started=$(this_run)
	! $running || sleep 2
	[ "$(is_running) $(this_run)" = "$running $started" ] || fail "$(log 2>&1; echo "$unit was told to $verb, and did not stay so")"
fi
exit $status
