# shellcheck shell=sh
# receive_input SIZE keeps so many bytes of the connection in a private file without
# a name, and leaves that open on descriptor 5. It exits if it cannot keep them all,
# since the rest would be read as commands.
receive_input() {
	# shellcheck disable=SC2094 # each descriptor has its own place in the file
	_input=$(mktemp) && exec 3>"$_input" 4<"$_input" 5<"$_input" && rm -f "$_input" &&
		say awaited && head -c "$1" >&3 && [ "$(wc -c <&4)" -eq "$1" ] &&
		exec 3>&- 4<&- && say received && return
	say refused
	exit 1
} 2>&1
