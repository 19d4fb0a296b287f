# shellcheck shell=sh disable=SC2154,SC2034
# Plays the operator's part in an exported script.

say() { said=$1; }

die() {
	printf 'sub: %s\n' "$*" >&2
	exit 1
}

# read_lock NAME sets lock_checksum, lock_inputs and lock_kind, and is false if
# there is no lock.
read_lock() {
	[ -e "$ledger/locks/$1" ] || return 1
	lock_checksum='' lock_inputs='' lock_kind='' lock_how='' lock_committed=''
	while IFS='=' read -r r_key r_value; do
		case $r_key in
		checksum) lock_checksum=${r_value#v1:} ;;
		inputs) lock_inputs=$r_value ;;
		kind) lock_kind=$r_value ;;
		committed) lock_committed=$r_value ;;
		how) lock_how=$r_value ;;
		esac
	done <"$ledger/locks/$1"
	case $lock_how/$lock_kind/${#lock_checksum} in
	ran/once/64 | ran/repeatable/64 | adopted/once/64) ;;
	*) die "$ledger/locks/$1 is damaged" ;;
	esac
}

digits() { printf %s "$1" | tr -cd 0-9; }

# accepted PREFIX... is true if the lock's checksum starts with one.
accepted() {
	for a_prefix; do
		case $lock_checksum in "$a_prefix"*) return 0 ;; esac
	done
	return 1
}

# start_export GENERATION STEP... checks that the ledger is blank or this script's own.
start_export() {
	[ -n "$kernel_boot" ] || die "this script needs Linux, with /proc mounted"
	cd "${HOME:-/}" 2>/dev/null || cd / || exit
	check_access
	read_turn
	[ -z "$unreadable" ] || die "$ledger/$unreadable cannot be read; run this script as the ledger's owner"
	[ "$turn_alive" = 0 ] || die "another run is changing this host"
	[ ! -e "$ledger/rolling" ] || ! holder_alive "$ledger/rolling" || die "a rollout is changing this host"
	[ ! -e "$ledger/format" ] || [ "$(cat "$ledger/format")" = 1 ] || die "the ledger is not in format 1"
	claim=$1
	if [ -e "$ledger/generation" ]; then
		[ "$(cat "$ledger/generation")" = "$1" ] || die "this host is not of generation $1"
		[ -d "$ledger/locks" ] || die "$ledger/locks is missing"
		claim=
	fi
	shift
	check_last_turn
	for e_lock in "$ledger"/locks/*; do
		read_lock "${e_lock##*/}" || continue
		[ -z "$claim" ] || die "the ledger is damaged: it has locks, and no generation"
		[ "$last" != 0 ] || die "the ledger is damaged: it has locks, and no turns"
		case "$lock_kind: $* " in
		repeatable:* | *" ${e_lock##*/} "*) ;;
		*) die "this host has run ${e_lock##*/}, which this script does not know" ;;
		esac
	done
}

check_last_turn() {
	case $last/$turn_lines in
	0/* | */"runner "*) ;;
	*) die "$ledger/turns/$last is damaged" ;;
	esac
	e_open=$(printf '%s\n' "$turn_lines" | while read -r e_verb e_step e_rest; do
		case "$e_verb $e_rest" in
		"begin "*kind=once*) [ -e "$ledger/locks/$e_step" ] || printf 'open %s\n' "$e_step" ;;
		"adopt "*) printf 'open the adoption\n' ;;
		"end "ok) ;;
		"end "* | "adopted ") printf 'settled\n' ;;
		esac
	done | tail -n 1)
	case $e_open in
	open*) die "${e_open#open } was interrupted, and nobody knows how far it got; settle it with sub resolve" ;;
	esac
}

# check_step NAME KIND CHECKSUM ACCEPTS... refuses what provision would.
unlocked=
check_step() {
	if ! read_lock "$1"; then
		[ "$2" != once ] || unlocked=${unlocked:-$1}
		return 0
	fi
	[ "$2" != once ] || [ -z "$unlocked" ] || die "$unlocked has not run here, and $1, which follows it, has"
	if [ "$lock_kind" = repeatable ] && [ "$3" != "$lock_checksum" ] && [ -n "$committed" ] && [ -n "$lock_committed" ]; then
		[ "$(digits "$lock_committed")" -le "$(digits "$committed")" ] || die "$1 last ran here from a later commit than this script's"
	fi
	[ "$lock_kind" = once ] && [ "$2$3" != "once$lock_checksum" ] || return 0
	e_step=$1
	shift 3
	accepted "$@" || die "$e_step has been edited since it ran here"
}

# pending NAME KIND CHECKSUM INPUTS ACCEPTS... takes a turn if the step has to run.
pending() {
	e_step=$1 e_kind=$2 e_checksum=$3 e_inputs=$4 start=new
	shift 4
	if read_lock "$e_step"; then
		start=again
		case $e_kind/$lock_kind in
		once/once) return 1 ;;
		once/*) ! accepted "$e_checksum" "$@" || return 1 ;;
		*) [ "$lock_checksum" != "$e_checksum" ] || [ "$lock_inputs" != "$e_inputs" ] || return 1 ;;
		esac
	fi
	now=$(date -u +%Y-%m-%dT%H:%M:%SZ)
	[ -n "$turn" ] || begin_turn "$last" 0 "export $now export" "$claim" || die "cannot take a turn in $ledger"
	printf 'sub: %s\n' "$e_step"
}

# attempt_ended RETRIES is true if the step is done, and false to try it again.
tries=0
attempt_ended() {
	if [ "$said" = finished ]; then
		tries=0
		return 0
	fi
	tail -n 20 "$ledger/logs/$e_step.log" >&2
	tries=$((tries + 1))
	case $said in
	failed | timeout) [ $tries -gt "$1" ] || return 1 ;;
	esac
	die "$e_step did not finish ($said)"
}

finish_export() {
	close_turn || die "cannot flush $ledger"
}
