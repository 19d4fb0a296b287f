# shellcheck shell=sh disable=SC2154,SC2034
# Plays the operator's part in an exported script.

# The ledgers of the required files, each after a colon.
required=

say() { said=$1; }

die() {
	printf 'sub: %s\n' "$*" >&2
	exit 1
}

damaged() { die "the ledger in $ledger is damaged: $*"; }

# find_account sets what a login would have, and cloud-init does not.
find_account() {
	: "${USER:=$(id -un)}" "${LOGNAME:=$USER}"
	: "${HOME:=$({ getent passwd "$(id -u)" || grep "^$(id -un):" /etc/passwd; } 2>/dev/null | cut -d: -f6)}"
	[ -n "$HOME" ] || die "this account has no home; set HOME"
	export HOME USER LOGNAME
	host_word=$(uname -n | tr -c 'A-Za-z0-9._\n-' _)
}

is_name() {
	case $1 in '' | [._-]* | *[!A-Za-z0-9._-]*) return 1 ;; esac
}

# read_fields TEXT sets l_KEY for each of a lock's keys, and is true if they are valid.
read_fields() {
	l_checksum='' l_inputs='' l_kind='' l_reboot='' l_commit='' l_committed='' l_earlier='' l_boot='' l_turn='' l_how=''
	l_operator='' l_host=''
	set -f
	for f_field in $1; do
		case ${f_field%%=*} in
		'' | *[!a-z]*) ;;
		*) eval "l_${f_field%%=*}=\${f_field#*=}" ;;
		esac
	done
	set +f
	case $l_committed in '' | [0-9]???-??-??T??:??:??*) ;; *) return 1 ;; esac
	case $l_checksum in v1:*[!0-9a-f]*) return 1 ;; v1:*) l_checksum=${l_checksum#v1:} ;; *) return 1 ;; esac
	case $l_kind/${#l_checksum}/$l_boot in once/64/?* | repeatable/64/?*) ;; *) return 1 ;; esac
	[ "$l_turn" -ge 1 ] 2>/dev/null
}

# read_lock NAME is true of a whole lock.
read_lock() {
	[ -e "$ledger/locks/$1" ] && read_fields "$(tr '\r\000' ' ?' <"$ledger/locks/$1")" &&
		{ [ "$l_how" = ran ] || [ "$l_how" = adopted ]; }
}

# read_last_run NAME follows a read_lock that was false, as lockfile's LastRun does.
read_last_run() {
	if [ "$1" = "$latest" ]; then read_fields "$latest_fields"; else read_fields ''; fi
}

# accepted PREFIX... is true if the lock's checksum starts with one.
accepted() {
	for a_prefix; do
		case $l_checksum in "$a_prefix"*) return 0 ;; esac
	done
	return 1
}

# require_step FILE GENERATION NAME KIND CHECKSUM INPUTS ACCEPTS... looks for a step in
# the ledger of a required file. Any success of a repeatable one will do.
require_step() {
	e_file=$1 e_generation=$2 e_step=$3 e_kind=$4 e_checksum=$5
	shift 6
	if [ "$e_kind" = once ]; then
		read_lock "$e_step" && accepted "$e_checksum" "$@"
	else
		read_lock "$e_step" || grep -rqsxF "end $e_step ok" "$ledger/turns"
	fi && [ "$(tr -d ' \r' <"$ledger/generation")" = "$e_generation" ] && return
	die "$e_file is required, and $ledger does not show that its step $e_step has run; run that file first"
}

# require_reboot FILE NAME
require_reboot() {
	owed=''
	check_reboot "$2"
	[ -z "$owed" ] || die "$1 is required, and this host has not rebooted since its step $2 ran"
}

# start_export GENERATION STEP... checks that the ledger is blank or this script's
# own. It and check_step mirror lockfile's Read and Decide.
start_export() {
	[ -n "$kernel_boot" ] || die "this script needs Linux's /proc"
	cd "$HOME" 2>/dev/null || cd / || exit
	check_access
	read_turn
	[ -z "$unreadable" ] || die "$ledger/$unreadable cannot be read; run this script as its owner"
	[ "$turn_alive" = 0 ] || die "another run is changing this host"
	[ ! -e "$ledger/rolling" ] || ! holder_alive "$ledger/rolling" || die "a rollout is changing this host"
	! grep -qs '^task ' "$main_ledger"/rolling "$main_ledger"/layers/*/rolling || die "this host has not finished a task"
	[ ! -e "$ledger/format" ] || [ "$(tr -d ' \r' <"$ledger/format")" = 1 ] || die "the ledger is not in format 1"
	claim=$1 e_generation=$1 open='' open_kind='' latest='' cut='' torn='' unlocked='' owed='' cloned=''
	if [ -e "$ledger/generation" ]; then
		[ "$(tr -d ' \r' <"$ledger/generation")" = "$1" ] || die "this host is not of generation $1"
		[ "$last" = 0 ] || [ -d "$ledger/locks" ] || damaged "locks/ is missing"
		claim=
	fi
	shift
	[ "$last" = 0 ] || check_last_turn
	e_used=$open e_unknown=''
	for e_lock in "$ledger"/locks/*; do
		e_lock=${e_lock##*/}
		is_name "$e_lock" || continue
		if read_lock "$e_lock"; then
			e_used=1
			[ "$l_turn" -le "$last" ] || damaged "turns/$l_turn is missing"
			case "$l_kind: $* " in repeatable:* | *" $e_lock "*) ;; *) e_unknown=$e_lock ;; esac
		elif [ "$e_lock" = "$open" ] || [ "$e_lock" = "$cut" ]; then
			torn=$e_lock
		else
			damaged "locks/$e_lock is not a whole lock"
		fi
	done
	[ -z "$e_used" ] || { [ -z "$claim" ] && [ -e "$ledger/format" ]; } || damaged "generation or format is missing"
	[ "$open_kind" != once ] || interrupted "$open"
	[ -n "$e_used" ] || check_elsewhere "$@"
	[ -z "$e_unknown" ] || die "this host has run $e_unknown, which this script does not know"
}

# check_elsewhere STEP... refuses a ledger without locks, if any has begun in another ledger, or
# that cannot be told. It mirrors host.FindLeftBehind.
check_elsewhere() {
	find_others
	while [ -n "$others" ] && [ "${SUB_ALLOW-}" != moved ]; do
		e_line=${others##*"$nl"} others=${others%"$nl"*}
		e_dir=${e_line#"$e_generation "}
		case ":$e_line:$ledger$required:" in *":$e_dir:"*) continue ;; esac
		for e_step; do
			case $(LC_ALL=C ls "$e_dir/locks/$e_step" "$e_dir/scripts/$e_step" 2>&1) in
			*'No such'*'No such'*) ;;
			*) die "$e_dir is a ledger of this generation, so $e_step may have run; move it, or set SUB_ALLOW=moved" ;;
			esac
		done
	done
}

interrupted() { die "$1 was interrupted; look at the host, then run sub resolve"; }

# check_last_turn finds the step that is open, the latest to begin, and one whose lock was cut.
check_last_turn() {
	case ${turn_lines%%"$nl"*} in
	"runner "*" "*" "*" "*" "*" "?*) ;;
	*) damaged "turns/$last does not say who wrote it" ;;
	esac
	e_rest=$turn_lines$nl e_adopting=''
	while [ -n "$e_rest" ]; do
		e_line=${e_rest%%"$nl"*} e_rest=${e_rest#*"$nl"}
		e_step=${e_line#* }
		e_step=${e_step%% *}
		case ${e_line%% *} in
		torn) cut=$e_step ;;
		adopt) e_adopting=1 ;;
		adopted) e_adopting='' cut='' ;;
		begin) check_beginning ;;
		esac
	done
	[ -z "$e_adopting" ] || interrupted "the adoption"
}

check_beginning() {
	cut=''
	if ! is_name "$e_step" || ! read_fields "$e_line"; then
		case ${e_rest%%"$nl"*} in '' | closed | "end "*" unstarted") return ;; esac
		damaged "turns/$last has a step that cannot be read"
	fi
	latest=$e_step latest_fields=$e_line e_kind=$l_kind
	for e_result in ok failed timeout retry unstarted; do
		case $nl$e_rest in *"${nl}end $e_step $e_result"*) return ;; esac
	done
	[ -n "$open" ] || { read_lock "$e_step" && [ "$l_turn" = "$last" ]; } || open=$e_step open_kind=$e_kind
}

# check_step NAME KIND CHECKSUM INPUTS ACCEPTS... refuses what provision would.
# A step that is not exported has no INPUTS.
check_step() {
	e_step=$1 e_kind=$2 e_checksum=$3 e_inputs=$4
	shift 4
	if ! read_lock "$e_step"; then
		[ "$e_kind" != once ] || unlocked=${unlocked:-$e_step}
		read_last_run "$e_step" && [ "$l_kind" = repeatable ] || return 0
	elif [ "$e_kind" = once ]; then
		[ -z "$unlocked" ] || die "$unlocked has not run here, and $e_step, which follows it, has"
		! accepted "$e_checksum" "$@" || return 0
	fi
	[ "$l_kind" = repeatable ] || accepted "$@" || die "$e_step has been edited since it ran here"
	[ "$l_checksum$l_inputs" = "$e_checksum${e_inputs:-$l_inputs}" ] || check_direction
}

version() { printf %.6s "$@"; }

# check_direction refuses to take a step back, as far as it can tell without git.
check_direction() {
	[ -n "$l_committed" ] || return 0
	case " $ancestors " in *" $(printf %.7s "$l_commit") "*) return ;; esac
	e_date=$(printf %s "$l_committed" | tr -cd 0-9)
	[ "$e_date" -le "${committed:-$e_date}" ] || die "$e_step last ran here from a later commit than this script's"
	[ -n "$e_inputs" ] && [ "$e_date" -gt "${horizon:-0}" ] || return 0
	case $l_earlier in
	*"$(version "$e_checksum" "$e_inputs")"*) die "$e_step last ran here from a commit that this script lacks, so it would be taken back" ;;
	esac
}

# check_reboot NAME notes a reboot that is owed, before which no step may start.
check_reboot() {
	! read_lock "$1" || [ "$l_reboot/$l_how" != true/ran ] || ! this_boot "$l_boot" || owed=$1
}

# pending_here is pending for a step that names SUB_HOST. Only a script's own lock
# can be compared: provision knows the machine by its name in the inventory.
pending_here() {
	if read_lock "$1" && [ "$l_operator" = export ] && [ "${l_host:-$host_word}" != "$host_word" ]; then
		cloned=$1
		[ "$2" != once ] || printf 'sub: warning: %s ran with SUB_HOST=%s, and does not run again\n' "$1" "$l_host" >&2
	fi
	pending "$@"
}

# pending NAME KIND CHECKSUM INPUTS ACCEPTS... takes a turn if the step has to run.
pending() {
	e_step=$1 e_kind=$2 e_checksum=$3 e_inputs=$4 start=new
	shift 4
	if read_lock "$e_step"; then
		start=again
		case $e_kind/$l_kind in
		once/once) return 1 ;;
		once/*) ! accepted "$e_checksum" "$@" || return 1 ;;
		*) [ "$l_checksum$l_inputs" != "$e_checksum$e_inputs" ] || [ "$cloned" = "$e_step" ] || return 1 ;;
		esac
	else
		read_last_run "$e_step"
	fi
	[ -z "$owed" ] || die "this host has not rebooted since $owed ran"
	earlier=$(version "$l_checksum" "$l_inputs")
	[ "$earlier" != "$(version "$e_checksum" "$e_inputs")" ] || earlier=''
	earlier=$(printf "%.${earlier_limit}s" "$earlier${earlier:+${l_earlier:++}}$l_earlier")
	[ "$e_kind" = repeatable ] || earlier=''
	earlier=${earlier:+ earlier=$earlier}
	now=$(date -u +%Y-%m-%dT%H:%M:%SZ)
	[ -n "$turn" ] || begin_turn "$last" 0 "export $now export$nl$about${torn:+${nl}torn $torn}" "$claim" "$torn" || die "cannot take a turn in $ledger"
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
