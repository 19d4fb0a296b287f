# shellcheck shell=sh disable=SC2154,SC2034
# Takes and ends turns. The runner's session has no terminal, so it outlives
# the connection and sshd alike.

turn='' scratch='' watchdog='' unflushed='' fresh='' running='' keep_scratch='' holding='' listener=''
# if attended
new_file='' noted=''
# end

# Handlers, not "ignore", which steps would inherit.
trap : HUP PIPE
# In all that this calls, bash would give a bare "return" the status from before the trap.
trap 'is_runner && close_turn' EXIT

is_runner() { inspect self && [ "$p_pid" = $$ ]; }

# In a subshell: is the runner still its parent?
runner_lives() { inspect self && [ "$p_parent" = $$ ]; }

# detach lets a helper outlive the runner without holding the connection open.
# Redirecting its call would not do: the shell keeps copies, to restore them.
detach() {
	exec </dev/null >/dev/null 2>&1
	trap '' HUP
}

# The watchdog ends a runner that is waiting for an operator who says nothing,
# so that a half-open connection holds no turn. WINCH tells it of each request.
watch_operator() {
	detach
	w_heard=1 w_quiet=0 w_place='' w_pause=$(($1 / 6 + 1))
	trap 'w_heard=1' WINCH
	# Twice, since a signal can cut a read short.
	while runner_lives || runner_lives; do
		# An upload is heard in the growth of the file on descriptor 5.
		w_now=
		read -r w_now 2>/dev/null <"/proc/$$/fdinfo/5"
		[ "$w_now" = "$w_place" ] || w_heard=1 w_place=$w_now
		[ $w_heard = 0 ] || w_heard=0 w_quiet=0
		if [ $w_quiet -ge "$1" ]; then
			kill -ALRM $$
			w_quiet=0
		fi
		sleep $w_pause
		w_quiet=$((w_quiet + w_pause))
	done
	to_disk -f "$ledger"
}

# start_watchdog PATIENCE
start_watchdog() {
	[ -z "$watchdog" ] && [ "$1" != 0 ] || return 0
	watch_operator "$1" &
	watchdog=$!
}

# The watchdog's signal is harmless while the runner is busy, and fatal after.
busy() { trap : ALRM; }

idle() {
	# if attended
	[ -z "$watchdog" ] || kill -WINCH "$watchdog" 2>/dev/null
	# end
	trap - ALRM
}

# Replies can block on a dead link, so they are only made when idle.
reply() {
	idle
	say "$@"
}

# reap PID waits for a helper, through any signals that arrive meanwhile.
reap() {
	while kill -0 "$1"; do
		wait "$1" || [ $? -gt 128 ] || return 0
	done
} 2>/dev/null

note() { printf '%s\n' "$*" >>"$record"; }

# trouble WHAT reports a failed write. The shell may say only "I/O error", so
# a utility is made to fail the same way and name the cause.
trouble() {
	if [ -d "$scratch" ]; then
		printf '%65536s' '' 2>/dev/null | LC_ALL=C dd of="$scratch/probe" 2>&1 | grep -v -e records -e bytes
		rm -f "$scratch/probe"
	fi
	close_turn
	reply trouble "$@"
}

# if attended
# prepare_task makes the folder of a task's ledger, if that is the one that is open.
# shellcheck disable=SC2174 # the first hides those below it
prepare_task() {
	[ -n "$tasks" ] && [ ! -L "$ledger/files" ] || return 0
	LC_ALL=C mkdir -p -m 700 "$tasks" "$records" "$ledger" || return
	LC_ALL=C ln -sn ../.files "$ledger/files" || [ -L "$ledger/files" ]
}
# end

# prepare [DIR] makes the folders, and a private one for this runner.
prepare() {
	umask 022
	# if attended
	prepare_task || return
	# end
	inspect $$
	self="$boot $$ $p_start"
	scratch=$ledger/tmp/runner.$kernel_boot.$$.$p_start
	# shellcheck disable=SC2174 # the ledger's own folder is for all to read
	LC_ALL=C mkdir -p -m 700 "$ledger/turns" "$ledger/scripts" "$ledger/logs" "$ledger/tmp" "$scratch" "$@"
}

# take_turn PREVIOUS PATIENCE LINES GENERATION is true if this runner now has
# turn PREVIOUS+1. With a GENERATION, it has claimed the host for it too.
take_turn() {
	busy
	record=$ledger/turns/$(($1 + 1))
	# if attended
	[ -z "$tasks" ] || [ -e "$ledger/generation" ] || set -- "$1" "$2" "$3" "$task_generation"
	# end
	# Only a new ledger gets locks/: to replace a lost one would hide the loss.
	t_locks=
	[ "$1" != 0 ] && [ -z "$4" ] || t_locks=$ledger/locks
	# A whole record, on disk, before the link: nobody ever sees half a turn.
	# The same flush saves a lock that a dead runner wrote and never flushed.
	if prepare ${t_locks:+"$t_locks"} && { [ -z "$4" ] || stage_identity "$scratch" "$4"; } && umask 077 &&
		printf 'runner %s %s\n' "$self" "$3" >"$scratch/turn.$1" && to_disk -f "$ledger" &&
		LC_ALL=C ln "$scratch/turn.$1" "$record"; then
		turn=$(($1 + 1)) fresh=1
	elif [ -e "$record" ]; then
		discard "$scratch"
		reply lost
		return 1
	else
		trouble turn
		return 1
	fi 2>&1
	# if attended
	start_watchdog "$2"
	# end
	[ -z "$4" ] || mv -f "$scratch/format" "$scratch/generation" "$ledger/" 2>&1 || {
		trouble claim
		return 1
	}
	leave_pointer "${HOME-}"
}

# leave_pointer HOME says where the ledger is, unless find_others looks there whatever the file says.
# Root's pointers are for all to read. A ledger does without one that cannot be written.
# shellcheck disable=SC3067 # every sh on Linux has -O
leave_pointer() {
	# if attended
	[ -z "$tasks" ] || return 0
	# end
	set -- "$1/.sub"
	[ "${HOME-}" != ~root ] || [ ! -O /var/lib ] || set -- /var/lib/sub
	case $main_ledger in /var/lib/*/*) ;; /var/lib/* | "$1") return ;; esac
	read -r o_name <"$ledger/generation" || return 0
	[ ! -f "$1.ledgers" ] || while IFS= read -r o_line; do
		[ "$o_line" != "$o_name $ledger" ] || return 0
	done <"$1.ledgers"
	[ ! -O "${1%/*}" ] || (umask 022 && printf '%s\n' "$o_name $ledger" >>"$1.ledgers") || :
} 2>/dev/null

# stage_identity DIR GENERATION writes the two files that anyone may read.
stage_identity() {
	printf '1\n' >"$1/format" && printf '%s\n' "$2" >"$1/generation"
}

# begin_turn is take_turn for a run of steps. A fifth argument names a lock of
# which a dead runner wrote half.
begin_turn() {
	take_turn "$@" || return
	[ -z "${5-}" ] || rm -f "$ledger/locks/$5"
	sweep
	find_disks
	# Its time is the one that login_changed compares with.
	printf '' 2>/dev/null >"$scratch/began"
	reply took
}

# sweep removes what runners that died or lost have left behind. It knows them
# by their names, since state_dir may have had a tmp/ of its own.
sweep() {
	for s_dir in "$ledger"/tmp/runner.*.*.*; do
		[ "$s_dir" = "$scratch" ] || [ ! -e "$s_dir" ] || discard "$s_dir"
	done
}

discard() {
	unstage "$1"
	rm -rf "$1"
} 2>/dev/null

# unstage SCRATCH removes the uploads that were staged and not put in place.
unstage() {
	# if attended
	noted=
	# end
	[ -s "$1/staged" ] || return 0
	while IFS= read -r u_prefix; do
		# if attended
		for u_name in "$u_prefix"*; do break; done
		[ -e "$u_name" ] || continue
		# end
		case $u_prefix in
		*/.sub-*-) rm -rf "$u_prefix"* ;;
		esac
	done <"$1/staged"
	rm -f "$1/staged"
}

# flush puts the turn, and the last step's lock, on disk. Only then is that
# step's success noted: the line must never get there before the lock.
flush() {
	set -- "$record" "$ledger/locks"
	[ -z "$unflushed" ] || set -- "$@" "$ledger/locks/$unflushed"
	[ -z "$fresh" ] || set -- "$@" "$ledger/turns" "$ledger"
	# if attended
	[ -z "$new_file" ] || set -- "$@" "$new_file"
	new_file=
	# end
	to_disk -d "$@" || return 1
	set -- "$unflushed"
	unflushed='' fresh=''
	[ -z "$1" ] || note end "$1" ok
}

# settle reports the last step's success without beginning another.
settle() {
	busy
	if flush 2>&1; then reply settled; else trouble flush; fi
}

close_turn() {
	[ -z "$running" ] || return 1
	busy
	# if attended
	[ -z "$listener" ] || close_chain
	# This ends a copier that stands by.
	exec 9>&-
	# end
	c_status=0
	if [ -n "$turn" ]; then
		flush || c_status=1
		[ $c_status != 0 ] || note closed
		turn=
	fi
	[ -z "$unflushed" ] || c_status=1
	[ -n "$keep_scratch" ] || [ -z "$scratch" ] || discard "$scratch"
	scratch=
	# if attended
	if [ -n "$watchdog" ] && [ -z "$holding" ]; then
		kill -KILL "$watchdog"
		reap "$watchdog"
		watchdog=
	fi
	# end
	return $c_status
} 2>/dev/null

end_turn() {
	if close_turn; then reply closed; else trouble flush; fi
}
