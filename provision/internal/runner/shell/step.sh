# shellcheck shell=sh disable=SC2154,SC2034
# Runs steps within a turn, and records how they end.

trap 'timed_out=1' USR1
trap 'stopped=1' USR2

# which_program NAME sets program, without the fork of $(command -v).
which_program() {
	w_rest=$PATH:/usr/bin:/bin:
	while [ -n "$w_rest" ]; do
		program=${w_rest%%:*}/$1 w_rest=${w_rest#*:}
		[ ! -x "$program" ] || [ -d "$program" ] || return 0
	done
	program=$1
	return 1
}

which_program setsid
setsid=$program
which_program sync
quiet_sync=$program
# shellcheck disable=SC3013 # every sh on Linux has -ef
which_program busybox && [ "$program" -ef "$quiet_sync" ] || quiet_sync=
which_program tee
tee=$program
if which_program bash; then
	tolerant="$program --norc"
	strict="$tolerant -eu -o pipefail"
else
	which_program sh
	tolerant=$program
	strict="$tolerant -eu"
	# shellcheck disable=SC3040
	! (set -o pipefail) 2>/dev/null || strict="$strict -o pipefail"
fi

# pause_for SECONDS sleeps in a way that a signal can cut short.
pause_for() {
	sleep "$1" >/dev/null 2>&1 &
	sleeper=$!
	wait $sleeper && return
	sleep $((${1%.*} + 1)) >/dev/null 2>&1 &
	sleeper=$!
	wait $sleeper
}

# end_group PID asks a step and its children to end, and then makes them.
end_group() {
	kill -TERM "-$1" || kill -TERM "$1"
	for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
		kill -0 "-$1" || return 0
		pause_for 0.2
	done
	kill -KILL "-$1"
} 2>/dev/null

# time_limit and follow are ended by PROF. A login's start-up files may have left
# TERM ignored, which no shell can undo.

# time_limit SECONDS runs beside a step, and holds even if the runner dies.
time_limit() {
	detach
	sleeper=
	trap 'kill -KILL $sleeper; exit' PROF
	until pause_for "$1"; do :; done
	h_boot=$boot
	# On a slow host the time may be up before the step has recorded itself.
	until step_alive "$nl$(tail -n 1 "$record")"; do
		runner_lives || exit
		pause_for 0.1
	done
	trap '' PROF
	! runner_lives || kill -USR1 $$
	end_group "$s_pid"
}

# keep_script FOLDER NAME SCRIPT MANIFEST. No step's name starts with a dot.
keep_script() {
	printf '%s\n' "$3" >"$1/$2" || return 1
	[ -z "$4" ] && [ ! -s "$1/.$2.json" ] || printf %s "$4" >"$1/.$2.json"
}

# begin_step NAME KIND FIELDS SCRIPT TIMEOUT FOLLOW MANIFEST COPY puts a step's beginning on disk.
begin_step() {
	[ -n "$turn" ] || return 1
	keep_script "$ledger/scripts" "$1" "$4" "$7" && printf '%s\n' "$4" >"$ledger/scripts/$8" || return 1
	printf '' >"$ledger/logs/$1.log" && make_pipe || return 1
	[ ! -s "$ledger/logs/$1.why" ] || printf '' >"$ledger/logs/$1.why" || return 1
	if note begin "$1" "$3" "boot=$boot" "turn=$turn" &&
		{ [ "$2" = new ] || rm -f "$ledger/locks/$1"; } && flush; then
		return 0
	fi
	# On a line of its own, in case only a part of the beginning was written.
	note "${nl}end" "$1" unstarted
	return 1
}

# launch EXPORTS PRELUDE COMMAND... is the step's own process. It records itself before
# it looks for the runner, so no step ever runs that a reader cannot find.
# A PRELUDE is shell that runs in the new session, before COMMAND takes its place.
launch() {
	inspect self && note pid "$p_pid" "$p_start" || exit 125
	# A runner that has died holds no descriptor, and to look at one is quicker than runner_lives.
	# shellcheck disable=SC3013 # every sh on Linux has -ef
	[ "/proc/$$/fd/6" -ef "$record" ] || runner_lives || exit 125
	cd "${HOME:-/}" 2>/dev/null || cd / || exit 125
	umask 022
	unset OLDPWD
	eval "$1" || exit 125
	l_prelude=$2 program=$3
	shift 3
	case $program in
	*/*) ;;
	*) which_program "$program" ;;
	esac
	[ -n "$l_prelude" ] || exec "$setsid" "$program" "$@"
	export _script="$l_prelude"
	# shellcheck disable=SC2016
	exec "$setsid" /bin/sh -c 'eval "unset _script; $_script"; exec "$@"' "$scratch/install" "$program" "$@"
}

# enter_step, which takes begin_step's arguments, is true once the step may start.
# KIND is "new", or "again" for a step that has a lock to give up.
enter_step() {
	busy
	step=$1 step_fields=$3 timer='' follower='' timed_out='' stopped=''
	if [ "$2" = new ] && [ -e "$ledger/locks/$step" ]; then
		close_turn
		reply locked
		return 1
	fi
	begin_step "$@" 2>&1 || {
		trouble begin
		return 1
	}
	running=1
	say started
	read -r began _ </proc/uptime
}

# run_step NAME KIND FIELDS SCRIPT TIMEOUT FOLLOW MANIFEST COPY EXPORTS PRELUDE COMMAND...
# COMMAND is given the path of the script's COPY.
run_step() {
	enter_step "$@" || return
	# if timeouts
	if [ "$5" != 0 ]; then
		time_limit "$5" &
		timer=$!
	fi
	# end
	# if attended
	if [ "$6" != 0 ]; then
		follow "$ledger/logs/$step.log" </dev/null 2>/dev/null &
		follower=$!
	fi
	# end
	step_script=$ledger/scripts/$8 step_exports=$9
	shift 9
	status=125
	open_output "$ledger/logs/$step.log"
	# In the foreground: "&" would leave INT and QUIT ignored in the step.
	# Two commands in the braces: with one, dash drops the inner redirections.
	{
		(launch "$step_exports" "$@" "$step_script") </dev/null >&8 2>&1 6<&- 8>&- 9>&-
		status=$?
	} 2>/dev/null 6<"$record"
	exec 8>&-
	# if timeouts
	[ -z "$timer" ] || { kill -PROF "$timer" 2>/dev/null; reap "$timer"; }
	# end
	find_result 2>/dev/null
	leave_step
}

# leave_step records the result, and reports it. It is true of a success.
leave_step() {
	record_result 2>/dev/null
	running=''
	[ "$result" = finished ] || unstage "$scratch"
	case $result in killed | unflushed | vanished) close_turn ;; esac
	idle
	# if attended
	[ -z "$follower" ] || { kill -PROF "$follower" 2>/dev/null; reap "$follower"; }
	relogin=0
	[ "$result" != finished ] || ! login_changed || { relogin=1 && point_from_new_home; }
	[ -z "$listener" ] || advance_chain
	# end
	say "$result" "status=$status" "relogin=$relogin" "next=${listener:+1}"
	case $result in
	unrecorded) trouble result ;;
	unflushed) printf '%s\n' "$lost_writes" && say trouble result ;;
	esac
	[ "$result" = finished ]
}

# find_result sets result to finished, failed, timeout or killed; or else to
# why none can be recorded: unflushed or vanished.
find_result() {
	case $timed_out/$stopped/$status in
	1/*) result=timeout ;;
	/1/* | //129 | //130 | //137 | //143) result=killed ;;
	//0) result=finished ;;
	*) result=failed ;;
	esac
	[ -e "$record" ] && [ -e "$ledger/scripts/$step" ] || result=vanished
	[ $result != finished ] || flush_disks || result=unflushed
	# After the flush, during which the copier has usually ended. The log is flushed with the result.
	await_output "$ledger/logs/$step.log"
	[ $result != finished ] ||
		# if attended
		same_mounts ||
		# end
		flush_new_disks || result=unflushed
}

# record_result may change it to unrecorded.
record_result() {
	case $result in
	unflushed) ;;
	vanished) leave_tombstone ;;
	killed) note killed "$step" "$status" ;;
	finished) write_lock || result=unrecorded ;;
	*) note end "$step" "$result" "$status" && flush || result=unrecorded ;;
	esac
}

# leave_tombstone is for a step that removed the ledger, or mounted over it. What
# is there now would pass for a blank host's, or an earlier day's.
leave_tombstone() {
	turn=
	# if attended
	[ -z "$tasks" ] || [ -e "${tasks%/*}/rolling" ] || (umask 022 && mkdir -p "${tasks%/*}" && printf 'lost\n' >"${tasks%/*}/format")
	# end
	(umask 022 && mkdir -p "$ledger" && printf 'lost\n' >"$ledger/format" && to_disk -f "$ledger")
}

# The lock is one write, with "how" last: a part of it reads as a step without a result.
write_lock() {
	read -r ended _ </proc/uptime
	# shellcheck disable=SC2086
	if printf '%s\n' $step_fields "boot=$boot" "turn=$turn" "seconds=$((${ended%.*} - ${began%.*}))" how=ran >"$ledger/locks/$step"; then
		unflushed=$step
	else
		rm -f "$ledger/locks/$step"
		return 1
	fi
}
