# shellcheck shell=sh disable=SC2154,SC2034
# Serves files that travel inside a start command. They are staged only when their step is
# next, and the operator may have looked at their destinations some steps before.

# vacant PATH... is true if there is nothing at any.
vacant() {
	for p_path; do
		[ ! -e "$p_path" ] && [ ! -L "$p_path" ] || return
	done
}

# as_seen TEXT PATH... is true if they are plain files that stat and sha256sum describe so.
# A setgid folder would change which group a file has to be given.
as_seen() {
	p_seen=$1
	shift
	for p_path; do
		[ -f "$p_path" ] && [ ! -L "$p_path" ] && [ ! -g "${p_path%/*}/" ] || return
	done
	[ "$(LC_ALL=C stat -c '%a %u %U %g %G' "$@" && LC_ALL=C sha256sum "$@")" = "$p_seen" ]
}

# unready ends the command before a step whose files could not be staged as they were sent.
unready() {
	unstage "$scratch"
	new_file=
	[ -z "$listener" ] || close_chain
	reply unready
	return 1
}

# ready_new STEP MODE prepares the file that was just staged for place_new, and begins a private record.
# The step's beginning flushes the file.
ready_new() {
	[ ! -s "$ledger/files/$1" ] && { [ -d "$ledger/files" ] || mkdir -m 700 "$ledger/files"; } && printf '' >"$ledger/files/$1" &&
		LC_ALL=C chmod "$2" "$staged_file" && new_file=$staged_file
}

# place_new DEST LINES is the installer of a step's first and only file, where there is none to replace.
place_new() {
	vacant "$1" || refuse_new "cannot replace a file that has changed during the run" || return
	printf '\nunfinished\n%s' "$2" >"$ledger/files/$step" || refuse_new "cannot write to the ledger" || return
	LC_ALL=C mv -f "$staged_file" "$1" || return
	! which_program restorecon || "$program" "$1" || :
	# One small write over the word is as safe as a rename, and needs no program.
	printf '\n\n\n\n\n\n\n\n\n\n\n' 1<>"$ledger/files/$step"
}

# run_placement is run_step for a step that is only place_new, whose arguments follow COPY. It needs no process.
run_placement() {
	enter_step "$@" || return
	shift 8
	status=1 result=failed
	if place_new "$@" </dev/null >>"$ledger/logs/$step.log" 2>&1; then
		status=0 result=finished
		flush_disks "$1" || result=unflushed
	fi 2>/dev/null
	leave_step
}

refuse_new() {
	printf 'sub: %s; no file was replaced\n' "$1"
	printf '%s; no file was replaced' "$1" >"$ledger/logs/$step.why"
	return 1
}
