# shellcheck shell=sh disable=SC2154
# Puts writes on disk, in ways that report an error. A plain sync cannot fail,
# and waits for every network mount, dead or alive.

# to_disk -d|-f PATH... flushes the files, or their whole file systems.
to_disk() {
	LC_ALL=C sync "$@" && return 0
	# Before coreutils 8.24, sync has no options.
	! sync -f /proc 2>/dev/null && sync
}

disks=$nl

# find_disks adds the writable local file systems to disks. None is taken out,
# since a write error may be why one has become read-only.
find_disks() {
	# A shell reads a byte at a time, and containers can make the list 100 KB long.
	[ ! -s "$scratch/mounts" ] || ! cmp /proc/self/mounts "$scratch/mounts" >/dev/null || return 0
	true >"$scratch/mounts"
	while read -r d_source d_path d_type d_options d_rest; do
		printf '%s\n' "$d_source $d_path $d_type $d_options $d_rest" >>"$scratch/mounts"
		case $d_type:$d_source in
		fuse:* | fuse.*) continue ;;
		*:/dev/* | ext[234]:* | xfs:* | btrfs:* | zfs:* | f2fs:* | ubifs:* | overlay:* | ecryptfs:* | virtiofs:*) ;;
		*) continue ;;
		esac
		case $d_options in ro | ro,*) continue ;; esac
		case $d_path in *\\*) unescape_mount ;; esac
		case $disks in *"$nl$d_path$nl"*) ;; *) disks=$disks$d_path$nl ;; esac
	done </proc/self/mounts
} 2>/dev/null

# unescape_mount turns the \040 and the like in d_path back into characters.
unescape_mount() {
	d_rest=${d_path#*\\} d_path=${d_path%%\\*}
	while :; do
		d_path=$d_path$(printf %b "\\0${d_rest%"${d_rest#???}"}") d_rest=${d_rest#???}
		d_path=$d_path${d_rest%%\\*}
		case $d_rest in *\\*) d_rest=${d_rest#*\\} ;; *) return ;; esac
	done
}

# flush_and_try PATH... flushes their file systems. BusyBox's sync keeps quiet about what they have
# lost, so there each must then take one more file, in a folder that no other account owns. A small
# one would go into space that is set aside for such files, and that a thin pool has provided already.
# shellcheck disable=SC3067 # every sh on Linux has -O
flush_and_try() {
	to_disk -f "$@" || return
	[ -n "$quiet_sync" ] || return 0
	set -C
	for d_path; do
		shift
		d_probe=$d_path/.sub-probe-$$
		# A disk that is merely full has lost nothing, and refuses the write itself.
		[ ! -O "$d_path/." ] || printf %262144s '' >"$d_probe"
		[ ! -O "$d_probe" ] || set -- "$@" "$d_probe"
	done 2>/dev/null
	set +C
	[ $# != 0 ] || return 0
	to_disk -d "$@"
	d_status=$?
	rm -f "$@"
	return $d_status
}

# flush_new_disks follows flush_disks, for what a step has mounted.
flush_new_disks() {
	d_known=$disks
	find_disks && { [ "$disks" = "$d_known" ] || flush_disks; }
}

# flush_disks [FILE] flushes those that have been found, and the file's. If that fails, lost_writes is what sync said.
flush_disks() {
	d_all=${HOME:-/}$disks${1:+$1$nl}
	for _ in 1 2 3; do
		set -- "$ledger"
		d_rest=$d_all
		while [ -n "$d_rest" ]; do
			d_path=${d_rest%%"$nl"*} d_rest=${d_rest#*"$nl"}
			[ ! -r "$d_path" ] || { [ ! -d "$d_path" ] && [ ! -f "$d_path" ]; } || set -- "$@" "$d_path"
		done
		# A file saves a fork.
		if true >"$scratch/lost"; then
			flush_and_try "$@" 2>"$scratch/lost" && return
			lost_writes=$(grep . "$scratch/lost" || echo "sync failed, and the ledger's disk had no room for its message")
		else
			lost_writes=$(flush_and_try "$@" 2>&1) && return
		fi 2>/dev/null
		# A mount may have just gone. Only that is tried again: a write error is told once.
		! printf '%s\n' "$lost_writes" | grep -qvE "^sync: (error opening|can't open|cannot stat) " || return 1
	done
	return 1
}

# flush_all puts on disk whatever a runner that was killed had written.
flush_all() {
	if to_disk -f "$ledger" 2>&1; then say flushed; else say trouble; fi
}
