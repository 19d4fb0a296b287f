# shellcheck shell=sh disable=SC2154
# Takes a step's output to its log. The step gets a pipe, since "> /dev/stderr"
# opens anew whatever it has, and would empty a file.

pipes=0

# make_pipe makes the one that a turn's steps share. Anyone may write to it, so that a
# program that becomes another account can open /dev/stderr. Only the owner can find it.
make_pipe() {
	[ -x "$tee" ] || { printf 'tee: not found\n'; return 1; }
	pipe=$scratch/output.$pipes
	# The second is for standby.sh.
	[ -p "$pipe" ] || LC_ALL=C mkfifo -m 622 "$pipe" "$pipe.logs"
}

# open_output LOG starts the copier, and leaves the pipe's writing end on descriptor 8.
# Opening it for both first means that neither end waits for the other.
open_output() {
	# shellcheck disable=SC2094
	exec 7<>"$pipe" 8>"$pipe"
	exec 7<"$pipe"
	# if attended
	! stand_by "$1" || { exec 7<&- && return; }
	# end
	{ copy_output & } >>"$1" 2>/dev/null
	copier=$!
	exec 7<&-
}

# copy_output lasts until the last writer has gone, which may be a daemon. If it ended
# sooner, they would die of SIGPIPE. So it has a session of its own, ignores signals, and
# is tee, which unlike cat goes on reading when the disk is full.
copy_output() {
	trap '' HUP INT QUIT TERM XFSZ
	cd / || :
	export LC_ALL=C
	exec "$setsid" "$tee" /dev/null <&7 7<&- 8>&- 9>&-
}

# await_output LOG returns once all that the step wrote is there.
await_output() {
	if output_is_held; then
		# if attended
		! was_silent || return 0
		# end
		pipes=$((pipes + 1))
		return
	fi
	wait "$copier"
	[ $? != 1 ] ||
		printf '\nsub: some of the output is missing; the disk may have been full\n' >>"$1"
} 2>/dev/null

# output_is_held waits for the copier to end, or is true if something that the step
# left behind keeps it, or if it stands by. The step's writes woke it, so if it sleeps on the pipe again it has
# copied them. A daemon may give it no rest, or the kernel not say where it sleeps: then
# it gets two seconds for the one pipeful, and however long the disk takes.
output_is_held() {
	o_looks=0
	while
		# if attended
		! was_silent || return 0
		# end
		inspect "$copier" && [ "$p_parent" = $$ ] && [ "$p_state" != Z ]
	do
		o_place=
		[ "$p_state" != S ] || read -r o_place <"/proc/$copier/wchan"
		case $o_place in *pipe_read | pipe_wait*) return 0 ;; esac
		[ "$p_state" = D ] && [ $o_looks -ge 3 ] || o_looks=$((o_looks + 1))
		[ $o_looks -lt 203 ] || return 0
		# To go on looking would keep the processor from it.
		[ $o_looks -lt 3 ] || sleep 0.01
	done
	return 1
}
