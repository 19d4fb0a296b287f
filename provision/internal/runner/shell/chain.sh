# shellcheck shell=sh disable=SC2154
# Lets one start command reach several quick steps. It holds for less than a tenth
# of a second, and only while the operator is there and says nothing.

# read_ticks sets ticks to the uptime in hundredths. The 1 keeps "08" from being octal.
read_ticks() { read -r ticks _ </proc/uptime && ticks=$((${ticks%.*} * 100 + 1${ticks#*.})); }

# time_chain comes first in the command.
time_chain() {
	read_ticks || ticks=-10
	lapses=$((ticks + 10))
}

# open_chain COUNT lets so many steps follow the next. No sh can look at its input
# without waiting, so a child waits, and ends at a line or at the input's end.
open_chain() {
	links=$1
	{ listen <&3 & } 3<&0
	listener=$!
}

listen() {
	exec >/dev/null 2>&1
	read -r _
}

# advance_chain comes between a step's end and the reply, and closes the chain unless
# the next step is to start. A child that has ended has no descriptors, even as a zombie.
advance_chain() {
	if [ "$result/$relogin" = finished/0 ] && [ "$links" != 0 ] &&
		[ -e "/proc/$listener/fd/0" ] && read_ticks && [ "$ticks" -lt "$lapses" ]; then
		links=$((links - 1))
	else
		close_chain
	fi
}

chain_is_open() { [ -n "$listener" ]; }

# close_chain must come before the reply that lets the operator send again, or the
# child would take a line of that request. If it has ended, its id may be another's.
close_chain() {
	if inspect "$listener" && [ "$p_parent" = $$ ]; then
		kill -KILL "$listener"
		reap "$listener"
	fi
	listener=
} 2>/dev/null
