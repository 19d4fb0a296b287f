# shellcheck shell=sh disable=SC2154,SC2034
# Stages a step's files beside their destinations. Requests are sent without
# waiting, so after a failure the rest do nothing, and "staged" reports it.

stage_failed=

# stage_try COMMAND...
stage_try() {
	[ -z "$stage_failed" ] || return 1
	"$@" 2>&1 || stage_failed=1
	idle
	[ -z "$stage_failed" ]
}

# stage_in PREFIX... notes where files are about to be staged, on disk first,
# so that the next run can clear up after a power cut too.
stage_in() {
	busy
	cd "${HOME:-/}" 2>/dev/null || cd / || return
	printf '%s\n' "$@" >>"$scratch/staged" && sync "$scratch/staged" "$scratch" "$ledger/tmp"
}

# make_folders OWNER DIR... gives OWNER the folders that it had to make.
make_folders() {
	f_owner=$1
	shift
	for f_dir; do
		shift
		[ -d "$f_dir" ] || set -- "$@" "$f_dir"
	done
	[ $# != 0 ] || return 0
	(umask 022 && LC_ALL=C mkdir -p "$@") || return
	[ -z "$f_owner" ] || chown -h "$f_owner" "$@" || {
		# Left there, they would keep the wrong owner once that is fixed.
		find "$@" -depth -type d -exec rmdir {} + 2>/dev/null
		return 1
	}
}

# create PATH makes an empty, private file, and follows no link that is in its way.
create() {
	staged_file=$1
	set -C
	printf '' >"$1"
	set -- $?
	set +C
	return "$1"
}

# append FORMAT adds the bytes that printf makes of it.
append() {
	# shellcheck disable=SC2059
	printf "$1" >>"$staged_file" || name_cause
}

# The shell, and BusyBox head, say only "I/O error".
name_cause() {
	printf '%65536s' '' 2>/dev/null | LC_ALL=C cat >>"$staged_file"
	return 1
}

# receive SIZE takes bytes straight from the connection. It exits if it cannot
# keep them all, since the rest would be read as commands.
receive() {
	[ -z "$stage_failed" ] || {
		staged
		return
	}
	# head copies in small pieces. dd is faster, where it can count bytes.
	if dd status=none iflag=fullblock,count_bytes count=0 </dev/null 2>/dev/null; then
		set -- dd bs=65536 status=none iflag=fullblock,count_bytes "count=$1"
	else
		set -- head -c "$1"
	fi
	{
		reply ready
		LC_ALL=C "$@" 2>&1 >&5 && say received && return
	} 5>>"$staged_file"
	name_cause 2>&1
	close_turn
	say trouble upload
	exit 1
}

# verify LINES checks staged files against their hashes.
verify() {
	busy
	printf %s "$1" | sha256sum -c - >/dev/null
}

# verify_size PATH SIZE
verify_size() {
	[ "$(wc -c <"$1")" -eq "$2" ] || {
		printf '%s did not arrive whole\n' "$1"
		return 1
	}
}

# write_installer TEXT saves what runs in the step's process before its script.
write_installer() {
	printf '%s\n' "strict() { $strict -c \"\$1\"; }" "this_turn() { printf $turn; }" "$1" >"$scratch/install"
}

staged() {
	if [ -z "$stage_failed" ]; then reply staged; else trouble upload; fi
}
