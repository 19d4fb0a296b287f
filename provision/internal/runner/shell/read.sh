# shellcheck shell=sh disable=SC2154
# Reads logs, scripts and uploaded files, and writes nothing.

# log_from STEP OFFSET SIZE gives a piece of a log, and the size of the whole.
# That is measured only if SIZE is -1: BusyBox reads a file to count its bytes.
log_from() {
	if [ -r "$ledger/logs/$1.log" ]; then
		l_size=$3
		[ "$l_size" != -1 ] || l_size=$(wc -c <"$ledger/logs/$1.log")
		tail -c "+$(($2 + 1))" <"$ledger/logs/$1.log" | head -c 1048576
		say piece "size=$l_size"
	elif [ -e "$ledger/logs/$1.log" ]; then
		say unreadable
	else
		say absent
	fi
} 2>/dev/null

# log_end STEP
log_end() {
	tail -c 16384 2>/dev/null <"$ledger/logs/$1.log"
	say shown
}

# why_failed STEP gives the reason that sub's own part of a step left, if any,
# and whether the disk is full, which the log may have had no room to say.
why_failed() {
	[ ! -s "$ledger/logs/$1.why" ] || head -c 4096 "$ledger/logs/$1.why"
	w_agent=0
	! agent_dropped || w_agent=1
	case $(stat -f -c '%b %a' "$ledger/logs") in
	[1-9]*' 0') say why full=1 agent=$w_agent ;;
	*) say why full=0 agent=$w_agent ;;
	esac
} 2>/dev/null

# agent_dropped is true if this login was given an agent, and sudo did not pass it on.
agent_dropped() {
	[ -z "${SSH_AUTH_SOCK-}" ] && [ -n "${SUDO_USER-}${DOAS_USER-}" ] || return 1
	p_parent=$$
	while inspect "$p_parent"; do
		case $p_line in *'(sshd'* | *'(dropbear'*) return 1 ;; esac
		! tr '\0' '\n' <"/proc/$p_pid/environ" | grep -q '^SSH_AUTH_SOCK=' || return 0
	done
	return 1
}

# show PATH LIMIT
show() {
	if [ -f "$1" ] && head -c "$2" "$1" 2>/dev/null; then say shown; else say absent; fi
}

# show_past STEP LIMIT gives a step's script, its manifest, and the files that it has installed.
show_past() {
	show "$ledger/scripts/$1" "$2"
	show "$ledger/scripts/.$1.json" 16777216
	show "$records/$1" 16777216
}

# show_manifest TASK STEP gives that of the file's own step if TASK is empty, and else that of the task's latest log.
# shellcheck disable=SC3013 # every sh on Linux has -nt
show_manifest() {
	l_latest=$ledger/logs/$2.log
	if [ -n "$1" ]; then
		l_latest=
		for l_log in "$ledger/tasks/$1"/*/logs/"$2.log"; do
			[ -n "$l_latest" ] && [ "$l_latest" -nt "$l_log" ] || l_latest=$l_log
		done
	fi
	show "${l_latest%/logs/*}/scripts/.$2.json" 16777216
}

# turn_holder N
turn_holder() {
	head -n 1 "$ledger/turns/$1" 2>/dev/null
	say shown
}

# find_turn LAST_TURN PATTERN sets l_turn to the latest that has such a line, or to nothing.
find_turn() {
	l_turn=$1 l_status=0
	if [ "$1" != 0 ] && ! grep -aqE "$2" "$ledger/turns/$1"; then
		l_turn=$(cd "$ledger" && LC_ALL=C grep -arlE "$2" turns) || l_status=$?
		l_turn=$(printf '%s\n' "$l_turn" | LC_ALL=C grep -x 'turns/[0-9]*' | LC_ALL=C sort -n -k 1.7 | tail -n 1)
		l_turn=${l_turn#turns/}
	fi
}

# latest_attempt LAST_TURN STEP PATTERN gives the step's lines in the latest turn that began,
# released or undid it. A step without a script has not begun in this generation, and costs no fork.
latest_attempt() {
	l_turn='' l_status=0
	[ ! -e "$ledger/scripts/$2" ] || find_turn "$1" "^(begin|release|undone) $3 "
	[ "${l_turn:-0}" = 0 ] || LC_ALL=C grep -aE "^(runner|[a-z]+ $3) " "$ledger/turns/$l_turn" || l_status=2
	l_now='' l_ended=''
	[ "${l_turn:-0}" = 0 ] || l_now=$(date +%s) l_ended=$(date -r "$ledger/turns/$l_turn" +%s)
	say latest "turn=$l_turn" "unreadable=$((l_status > 1))" "now=$l_now" "ended=$l_ended"
} 2>/dev/null

# latest_step LAST_TURN
latest_step() {
	find_turn "$1" '^begin '
	l_line=$(grep -a '^begin ' "$ledger/turns/$l_turn" | tail -n 1)
	l_line=${l_line#begin }
	say latest "step=${l_line%% *}" "unreadable=$((l_status > 1))"
} 2>/dev/null

# list_task_logs LAST_TURN PATTERN STEP gives the tasks' logs of a step, or of any for "", and the turns in which tasks
# marked the host. It names the latest turn of this ledger's own that began such a step.
list_task_logs() {
	l_turn=
	if [ -d "$ledger/tasks" ]; then
		find_turn "$1" "^begin $2"
		# shellcheck disable=SC2086 # a step's name holds no pattern
		(cd "$ledger" && printf '%s\n' tasks/*/*/logs/${3:-*}.log && LC_ALL=C grep -ar '^task ' turns)
	fi
	say listed "turn=$l_turn"
} 2>/dev/null

# The locks, however damaged, and what each turn saw succeed or adopted.
# Without -a, grep would print no line of a turn in which a power cut left NULs.
list_finished() {
	(
		cd "$ledger" && printf '%s\n' locks/* || exit 2
		[ ! -e turns ] || LC_ALL=C grep -ar -e '^end .* ok$' -e '^unrun ' -e '^adopt ' turns
	) 2>/dev/null
	say listed "unreadable=$(($? > 1))"
}

# list_once_locks GENERATION gives NAME:kind=once for each once-step that it has locked here, and NAME:how=adopted
# for each that it has adopted, even if an adoption has since replaced it.
list_once_locks() {
	for l_dir in "$ledger" "$ledger"/old/*; do
		! read -r l_name <"$l_dir/generation" || [ "$l_name" != "$1" ] || (cd "$l_dir/locks" && grep -ax -e kind=once -e how=adopted -- * /dev/null)
	done
	say listed
} 2>/dev/null

# describe PATH... gives the kind of each, then hashes and owners of the plain files, and of those that links lead to.
# /proc/self/. and the setgid folders tell whose a new file would be.
describe() {
	d_kinds='' d_folder=/
	for d_path; do
		if [ -L "$d_path" ]; then
			d_kinds=${d_kinds}l
		elif [ -f "$d_path" ]; then
			d_kinds=${d_kinds}f
		elif [ -d "$d_path" ]; then
			d_kinds=${d_kinds}d
		elif [ -e "$d_path" ]; then
			d_kinds=${d_kinds}o
		else
			until [ -e "${d_path%/*}/" ] || [ "$d_path" = "${d_path%/*}" ]; do d_path=${d_path%/*}; done
			if [ -d "${d_path%/*}/" ] && [ ! -x "${d_path%/*}/" ]; then d_kinds=${d_kinds}x; else d_kinds=${d_kinds}-; fi
		fi
	done
	# To rebuild the list takes the square of its length.
	case $d_kinds in *[!f]*)
		for d_path; do
			shift
			[ ! -f "$d_path" ] || set -- "$@" "$d_path"
		done
		;;
	esac
	if [ $# != 0 ]; then
		ask sha256sum "$@"
		for d_path; do
			d_path=${d_path%/*}
			[ "$d_path" = "$d_folder" ] || [ ! -g "$d_path/" ] || set -- "$@" "$d_path/."
			d_folder=$d_path
		done
		ask stat -L -c 'stat	%a	%u	%U	%g	%G	%n' "$@" /proc/self/.
	fi
	say described "kinds=$d_kinds"
}

# ask COMMAND... follows the output of a command that fails with its complaint.
ask() {
	"$@" 2>/dev/null && return
	d_said=$("$@" 2>&1 >/dev/null)
	printf '\nfailed\t%s\n' "${d_said%%"$nl"*}"
}

# list_written gives this ledger's records of installed files, and then those of the
# host's other layers and tasks. Each part starts with the heading of /dev/null.
list_written() {
	set -- /dev/null
	for d_path in "$records"/*; do
		[ ! -e "$d_path" ] || set -- "$@" "$d_path"
	done
	set -- "$@" /dev/null
	for d_path in "$main_ledger"/files/* "$main_ledger"/layers/*/files/* "$main_ledger"/tasks/*/.files/* "$main_ledger"/layers/*/tasks/*/.files/*; do
		[ "${d_path%/*}" = "$records" ] || [ ! -r "$d_path" ] || set -- "$@" "$d_path"
	done
	if [ $# = 2 ] || tail -n +1 "$@" 2>&1; then say listed; else say trouble; fi
}

# list_folders DIR/.... gives the identity and the mode of those that exist.
list_folders() {
	for d_path; do
		shift
		[ ! -d "$d_path" ] || set -- "$@" "$d_path"
	done
	[ $# = 0 ] || stat -c '%d:%i %a %n' "$@" 2>&1 || echo failed
}

# list_ids USER|:GROUP... gives a line for each: its number, or nothing.
list_ids() {
	for d_name; do
		case $d_name in
		:*) d_id=$(getent group "${d_name#:}" || grep "^${d_name#:}:" /etc/group) d_id=${d_id#*:*:} ;;
		*) d_id=$(id -u -- "$d_name") ;;
		esac
		printf '%s\n' "${d_id%%:*}"
	done
	say listed
} 2>/dev/null

# list_kinds PATH... prints a letter for each.
list_kinds() {
	for d_path; do
		if [ -L "$d_path" ]; then printf l
		elif [ -f "$d_path" ]; then printf f
		elif [ ! -e "$d_path" ]; then printf %s -
		elif [ ! -d "$d_path" ]; then printf o
		elif [ -x "$d_path" ]; then printf d
		else printf x; fi
	done
}
