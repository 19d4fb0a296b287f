# shellcheck shell=sh disable=SC2034,SC2317,SC2329
# Wraps every command with which the runner writes. Each passes two points, one
# before it and one after, and rig/fuse says at how many more a fault strikes.

rig=$HOME/rig

# point WORDS... is false if the write is to fail.
point() {
	# A chain then lapses for every reason but time.
	[ ! -e "$rig/timeless" ] || { lapses=$((1 << 60)) && command printf %s "${listener-}" 1<>"$rig/listener"; }
	rig_left=0
	read -r rig_left rig_fault <"$rig/fuse"
	command printf '%s\0' "$*" >>"$rig/trace"
	[ "$rig_left" -gt 0 ] || return 0
	command printf '%s %s\n' $((rig_left - 1)) "$rig_fault" 1<>"$rig/fuse"
	[ "$rig_left" = 1 ] || return 0
	case $rig_fault in
	kill)
		kill -KILL $$
		while [ -L "/proc/$$/fd/0" ]; do :; done
		;;
	fail) return 1 ;;
	pause)
		command printf '' >"$rig/paused"
		while [ -e "$rig/paused" ]; do sleep 0.01; done
		;;
	esac
}

wrap() {
	point before "$@" || return
	# Flushes are traced and not made: no power is cut here, and they are slow.
	[ "$1" = sync ] || command "$@" || return
	point after "$@" || :
}

printf() {
	if [ -f /proc/self/fd/1 ]; then
		wrap printf "$@"
	else
		# A reply's words follow the two halves of the marker.
		[ "$1" != '%s%s %s\n' ] || point reply "$4" || :
		command printf "$@"
	fi
}

for rig_tool in mkdir rmdir ln mv cp rm sync; do
	eval "$rig_tool() { wrap $rig_tool \"\$@\"; }"
done

# The runner is a second sh, which needs the tripwire too.
sh() { "$RIG_SH"; }

# sub has bash drop the functions that hide a command, as a login's may.
# shellcheck disable=SC3045
[ -z "${BASH_VERSION-}" ] || readonly -f printf mkdir rmdir ln mv cp rm sync sh
