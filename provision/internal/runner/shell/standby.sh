# shellcheck shell=sh disable=SC2154,SC2034,SC2016
# Spares a silent step three programs. One bash stands by for step after step, and
# becomes the copier only at a first byte, which no other shell can take from a pipe as it is.

# It reads the path of each step's log, and has the pipe on descriptor 7. The runner keeps
# the pipe open until the step has ended, so at the pipe's end it can compare the mounts too.
standby_script='known=
while IFS= read -r log; do
	exec >>"$log" || exec >/dev/null
	if IFS= read -r -d "" -n 1 byte <&7; then
		if [ -n "$byte" ]; then printf %s "$byte"; else printf "\0"; fi
		exec "$3" /dev/null <&7 7<&-
	fi
	IFS= read -r -d "" mounts </proc/self/mounts
	[ "$mounts" = "$known" ] || IFS= read -r -d "" known <"$2"
	if [ "$mounts" = "$known" ]; then printf same; else printf other; fi >"$1"
done'

# was_silent is true once it has seen the step end without output.
was_silent() { [ -s "$pipe.silent" ]; }

# stand_by LOG is false if the host has no bash. Descriptor 9 is for the paths.
stand_by() {
	case $tolerant in */bash\ *) ;; *) return 1 ;; esac
	s_waiting=
	! was_silent || [ ! -e "/proc/$copier/fd/7" ] || s_waiting=1
	true >"$pipe.silent" || return
	if [ -z "$s_waiting" ]; then
		exec 9<>"$pipe.logs"
		{ become_standby <&6 6<&- & } 6<"$pipe.logs" >/dev/null 2>&1
		copier=$!
	fi
	printf '%s\n' "$1" >&9
} 2>/dev/null

become_standby() {
	trap '' HUP INT QUIT TERM XFSZ
	cd / || :
	unset BASH_ENV
	export LC_ALL=C _script="$standby_script"
	# shellcheck disable=SC2086
	exec "$setsid" $tolerant -c 'eval "$_script"' bash "$pipe.silent" "$scratch/mounts" "$tee" 8>&- 9>&-
}

# same_mounts is true if a silent step has left them as find_disks saw them.
same_mounts() {
	s_mounts=
	! was_silent || read -r s_mounts <"$pipe.silent"
	[ "$s_mounts" = same ]
}
