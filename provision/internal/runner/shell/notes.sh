# shellcheck shell=sh disable=SC2154
# Reads and adds the notes of fleet steps. They take no turn, which would hide an
# interrupted step.

read_notes() {
	set -- "$ledger"/fleet/*
	if [ ! -e "$ledger/fleet" ] && [ ! -L "$ledger/fleet" ]; then
		say notes count=0
	elif [ ! -r "$ledger/fleet/." ]; then
		say unreadable
	elif [ ! -e "$1" ] && [ ! -L "$1" ]; then
		say notes count=0
	elif cat "$@" 2>/dev/null; then
		say notes count=$#
	else
		say unreadable
	fi
}

# link_notes [FILE LINE]... puts each on disk, whole before it has its name.
link_notes() (
	# shellcheck disable=SC2174 # the ledger's own folder is for all to read
	umask 022 && prepare_task && LC_ALL=C mkdir -p -m 700 "$ledger/fleet" && cd "$ledger/fleet" && umask 077 || exit
	# A name that a dead shell of this number left may be a link to a note.
	trap 'rm -f ".$$"' EXIT
	while [ $# != 0 ]; do
		rm -f ".$$" || exit
		if ! printf '%s\n' "$2" >".$$"; then
			# The shell may say only "I/O error", so a utility is made to name the cause.
			printf '%s\n' "$2" | LC_ALL=C dd of=".$$" 2>&1 | grep -v -e records -e bytes
			exit 1
		fi
		to_disk -d ".$$" || exit
		[ -e "$1" ] || LC_ALL=C ln ".$$" "$1" || [ -e "$1" ] || exit
		shift 2
	done
	to_disk -f .
)

add_notes() {
	if link_notes "$@" 2>&1; then say noted; else say trouble; fi
}

# cancel_attempt PREVIOUS PATIENCE HOLDER TORN FILE LINE FILE LINE takes a turn, which
# any start that was decided on an earlier reading then fails to get. If this runner
# is killed, a link may land after the turn has died. So the first note only bars later
# starts, and the second, which ends the attempt, is not begun until the first is there.
cancel_attempt() {
	take_turn "$1" "$2" "$3" '' || return
	[ -z "$4" ] || rm -f "$ledger/locks/$4"
	if link_notes "$5" "$6" 2>&1 && link_notes "$7" "$8" 2>&1; then end_turn; else trouble note; fi
}
