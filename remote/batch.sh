# shellcheck shell=sh
# Runs read-only commands one after another, in bash if the host has it, and
# writes no file. The connection's input is descriptor 3.

# Each command gets a process group, so that it can be ended whole. Bash makes
# one without another exec; dash and BusyBox need setsid.
_setsid=
if [ -z "${BASH_VERSION-}" ]; then
	_sh=$(command -v sh)
	_setsid=$(command -v setsid) || :
fi
[ -n "$_setsid" ] || set -m 2>/dev/null

# The operator keeps the time, and names a command to end as "#PID": a comment,
# should it come too late and reach the outer shell instead.
{
	unset TMOUT
	while read -r _job; do kill -KILL "-${_job#?}" || kill -KILL "${_job#?}"; done
	kill -TERM $$
} <&3 >/dev/null 2>&1 &
_listener=$!
trap 'kill -KILL "-$!" "$_listener" 2>/dev/null; exit 1' HUP PIPE TERM

# What start-up files printed is no command's.
say >&2
say begun

_start() {
	if [ -n "${BASH_VERSION-}" ]; then
		(eval "$1" && eval "set --; $2") </dev/null 3<&- &
	else
		# Not as an argument, where "pgrep -f" would find itself.
		# The programs are chosen first, since the exports may set PATH.
		# shellcheck disable=SC2016
		(
			set -- "$1" "$2" ${_setsid:+"$_setsid"} "$_sh" -c 'eval "unset _script; $_script"' sh
			eval "$1" && export _script="$2" && shift 2 && exec "$@"
		) </dev/null 3<&- &
	fi
}

# Fails if the command's processes ended by themselves.
_await() {
	say started $!
	wait $! 2>/dev/null
	_status=$?
	kill -KILL "-$!" 2>/dev/null || [ "$_status" = 137 ]
}

# _run EXPORTS SCRIPT
_run() {
	_start "$@"
	_killed=
	_await && _killed=killed
	say exited $_status $_killed
	say >&2
	# A killed process may finish one more write, and some escape the kill.
	# Either would write into the next command's output.
	[ -z "$_killed" ] || _finish
}

# _run_silently EXPORTS SCRIPT
_run_silently() {
	# Redirecting the call would leave it the shell's saved copies.
	_start "exec >/dev/null 2>&1; $1" "$2"
	_await
	say exited $_status
	say >&2
}

_finish() {
	kill -KILL "$_listener"
	wait "$_listener"
	exit
} 2>/dev/null
