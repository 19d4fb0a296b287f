# shellcheck shell=sh disable=SC3013
# Keeps this shell's output apart from that of a job which a start-up file has left
# running. Such a job writes to the same two streams, at any time. If there is one, the shell says
# "wrapped" on both, and from then on its bytes travel as the replies "piece BASE64". Each is
# one short write, which no other can split. A reply without words ends them.

# _shares_output is true if a later process of this session has one of its streams. It forks nothing.
_shares_output() {
	read -r _ _ _ _ _ _session _ 2>/dev/null <"/proc/$$/stat" || return
	for _other in /proc/[1-9]*; do
		[ "${_other#/proc/}" -gt "$_session" ] || continue
		case $_other in "/proc/$$" | "/proc/$PPID") continue ;; esac
		for _stream in "$_other/fd/1" "$_other/fd/2"; do
			[ "$_stream" -ef "/proc/$$/fd/1" ] || [ "$_stream" -ef "/proc/$$/fd/2" ] && return
		done
	done
	return 1
}

# _start_wrapper starts one that writes to descriptor 3. No file may be made for
# its pipe, so it prints the id of a process whose output that pipe is.
_start_wrapper() {
	exec 4>&1 >/dev/null 2>&1
	{
		read -r _holder _ </proc/self/stat
		printf %s "$_holder" >&4
		exec sleep 600 4>&-
	} | {
		exec >&3 3>&- 4>&-
		while _pieces=$(dd bs=65536 count=1 | base64 -w 960) && [ -n "$_pieces" ]; do
			for _piece in $_pieces; do say piece "$_piece" || exit; done
		done
		say
	} &
}

if _shares_output && { dd count=0 && base64 -w 960; } </dev/null >/dev/null 2>&1; then
	{ _stdout=$(_start_wrapper); } 3>&1
	{ _stderr=$(_start_wrapper); } 3>&2
	if [ -w "/proc/$_stdout/fd/1" ] && [ -w "/proc/$_stderr/fd/1" ]; then
		say wrapped
		say wrapped >&2
		exec >"/proc/$_stdout/fd/1" 2>"/proc/$_stderr/fd/1"
		kill -KILL "$_stdout" "$_stderr"
	fi
fi
