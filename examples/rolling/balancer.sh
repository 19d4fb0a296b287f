#!/bin/sh
# Takes a host out of HAProxy's pool, or puts it in. Either may be done twice.
set -eu

usage="usage: $0 out|in HOST"
action=${1:?$usage} host=${2:?$usage}

ask() { printf '%s\n' "$1" | socat -t 30 - "UNIX-CONNECT:${HAPROXY_SOCKET:-/run/haproxy/admin.sock}"; }

fail() {
	printf '%s\n' "$1" >&2
	exit 1
}

# HAProxy answers a command that worked with an empty line.
set_state() {
	answer=$(ask "set server web/$host state $1")
	[ -z "$answer" ] || fail "haproxy: $host: $answer"
}

await_idle() {
	for _ in $(seq 60); do
		stats=$(ask "show stat")
		sessions=$(printf '%s\n' "$stats" | awk -F, -v host="$host" '$1 == "web" && $2 == host { print $5 }')
		[ "$sessions" != 0 ] || return 0
		sleep 1
	done
	fail "$host still has $sessions sessions after a minute"
}

case $action in
out)
	set_state maint
	await_idle
	;;
in) set_state ready ;;
*) fail "$usage" ;;
esac
