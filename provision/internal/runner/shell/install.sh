# shellcheck shell=sh disable=SC2154
# Puts staged files in place, as the first part of a step. $0 is in the runner's
# scratch folder, two below the ledger. A FOLDER ends in a slash. Whatever can be
# known to fail does so before the first file is replaced.

set -e

# refuse REASON [MORE] fails the step before its script, and says why in its log and beside it.
refuse() {
	set -- "$1; no file was replaced${2-}"
	printf 'sub: %s\n' "$1"
	printf %s "$1" >"${0%/tmp/*}/logs/$SUB_STEP.why"
	exit 1
}

# must WHAT COMMAND... refuses if the command fails. What it said is in the log.
must() {
	i_what=$1
	shift
	"$@" || refuse "cannot $i_what"
}

# replaceable DEST... refuses what no file can be renamed over.
replaceable() {
	for i_dest; do
		shift
		[ ! -d "$i_dest" ] || refuse "$i_dest is a folder"
		if [ ! -L "$i_dest" ]; then
			[ -e "$i_dest" ] || continue
			[ -f "$i_dest" ] || refuse "$i_dest is a device, a FIFO or a socket; write to it in cmd, or remove it first"
		fi
		set -- "$@" "$i_dest"
	done
	[ $# != 0 ] || return 0
	[ -n "${i_mounts-}" ] || i_mounts=$(cat /proc/self/mountinfo) || refuse "cannot read the list of mounts"
	i_home=$PWD
	for i_dest; do
		cd -P "${i_dest%/*}/"
		as_mount_point "${PWD%/}/${i_dest##*/}"
		cd "$i_home"
		case $i_mounts in
		*" $i_point r"[ow][\ ,]*) refuse "$i_dest is a mount point, so nothing can be renamed over it (upload beside it, and copy that in cmd)" ;;
		esac
	done
	unset OLDPWD
	pinned "$@" || return 0
	for i_dest; do
		! pinned "$i_dest" || refuse "$i_dest is immutable or append-only, or is another account's in a sticky folder"
	done
}

# distinct TOKEN FOLDER NAME... refuses a name that is staged twice in the folder, by way of two paths.
distinct() {
	i_token=$1 i_to=$2
	shift 2
	for i_name; do
		set -- "$i_to.sub-$i_token"-*-new/"$i_name"
		[ $# = 1 ] || refuse "two files go to $i_to$i_name, since another dest leads to the same folder; keep one"
	done
}

# unchanged LINES checks files against their hashes.
unchanged() { printf %s "$1" | sha256sum -c - >/dev/null; }

# keep_owner OWNER STAGED... gives files the owner or group of those that they replace.
keep_owner() {
	chown -h -- "$@" && return
	refuse "this account cannot keep the owner and group of ${2%/.sub-*}/${2##*/}; use sudo, or give the entry: owner = \"$(id -u)\", group = \"$(id -g)\"" "${i_accepts-}"
}

# as_mount_point PATH sets i_point to the path as the kernel's list spells it.
as_mount_point() {
	i_point='' i_rest=$1
	while i_plain=${i_rest%%[\ \	\\]*} && [ "$i_plain" != "$i_rest" ]; do
		i_rest=${i_rest#"$i_plain"}
		case $i_rest in
		' '*) i_point=$i_point$i_plain\\040 ;;
		\\*) i_point=$i_point$i_plain\\134 ;;
		*) i_point=$i_point$i_plain\\011 ;;
		esac
		i_rest=${i_rest#?}
	done
	i_point=$i_point$i_rest
}

# pinned FILE... is true if the kernel would not let one go. rmdir removes no
# file, but is refused for that reason before it is for the file's kind.
pinned() {
	case $(LC_ALL=C rmdir "$@" 2>&1) in
	*': Operation not permitted'*) ;;
	*) return 1 ;;
	esac
}

# validate STAGED BESIDE DEST SCRIPT shows the file to the script beside its
# destination, where a relative path in it means what it will later.
validate() {
	case $2 in
	/*) ;;
	*) set -- "$1" "$PWD/$2" "$3" "$4" ;;
	esac
	must "validate $3" mv -f "$1" "$2"
	(give_vars && export SUB_FILE="$2" && strict "$4") || refuse "validate rejected the new $3 (exit status $?)"
	must "validate $3" mv -f "$2" "$1"
}

# write_out_all PATH flushes its file system. Before coreutils 8.24, sync has no options.
write_out_all() { sync -f "$1" || { ! sync -f /proc 2>/dev/null && sync; }; }

# write_out FILE... flushes each file, which unlike a plain sync reports a write
# that was lost. Many are quicker if their file system is flushed first.
write_out() {
	[ $# != 0 ] || return 0
	{ [ $# -le 8 ] || write_out_all "$1"; } && sync "$@"
}

# keep FOLDER NAME... saves files that sub did not write, under the folder's real path.
keep() {
	i_from=$1 i_part=${0%/*}/original i_slot=$this_turn i_count=1
	shift
	for i_name; do
		shift
		[ -e "$i_from$i_name" ] || [ -L "$i_from$i_name" ] || continue
		set -- "$@" "$i_from$i_name"
	done
	[ $# != 0 ] || return 0
	i_home=$PWD
	cd -P "$i_from" && i_from=${PWD%/}/ && cd "$i_home" && unset OLDPWD || return
	until i_to=${0%/tmp/*}/originals/$i_slot$i_from && has_room "$@"; do i_slot=$this_turn.$((i_count += 1)); done
	i_kept=1
	umask 077
	# shellcheck disable=SC2174 # a default ACL overrules the umask, and one closed folder is enough
	mkdir -p -m 700 "${0%/tmp/*}/originals" "$i_to" "$i_part" && cp -fpPR "$@" "$i_part/" || return
	umask 022
	for i_name; do
		shift
		set -- "$@" "$i_part/${i_name##*/}"
	done
	write_out_plain "$@" && mv -f "$@" "$i_to"
}

# has_room FILE... is true if $i_to has none of their names, and no saved file or link is on the way to it.
has_room() {
	for i_name; do
		[ ! -e "$i_to${i_name##*/}" ] && [ ! -L "$i_to${i_name##*/}" ] || return
	done
	i_rest=${i_to%/}
	until [ "$i_rest" = "${0%/tmp/*}/originals" ]; do
		[ ! -L "$i_rest" ] && { [ -d "$i_rest" ] || [ ! -e "$i_rest" ]; } || return
		i_rest=${i_rest%/*}
	done
}

write_out_plain() {
	for i_name; do
		shift
		[ ! -f "$i_name" ] || [ -L "$i_name" ] || set -- "$@" "$i_name"
	done
	write_out "$@"
}

# prepare_record LINES notes what is about to be in place, so that it is not saved
# in turn, and can be pruned even if the install is cut short. It also flushes the
# names of the files that were kept.
prepare_record() {
	set -- "$1${i_settled-}"
	umask 077
	{ [ -d "${0%/tmp/*}/files" ] || mkdir -m 700 "${0%/tmp/*}/files"; } && printf %s "$1" >"${0%/*}/written" || return
	printf '\nunfinished\n%s' "$1" >>"${0%/tmp/*}/files/$SUB_STEP" || return
	umask 022
	[ -z "${i_kept-}" ] || write_out_all "$0"
}

# put FOLDER STAGED... renames files into the folder. A new one then gets the
# SELinux label that goes with its path, if it can.
put() {
	i_to=$1 i_new=''
	shift
	! command -v restorecon >/dev/null || for i_name; do
		[ -f "$i_to${i_name##*/}" ] && [ ! -L "$i_to${i_name##*/}" ] && i_new=$i_new- || i_new=$i_new+
	done
	mv -f "$@" "$i_to"
	[ -n "$i_new" ] || return 0
	for i_name; do
		shift
		case $i_new in +*) set -- "$@" "$i_to${i_name##*/}" ;; esac
		i_new=${i_new#?}
	done
	[ $# = 0 ] || restorecon "$@" || :
}

# tidy DIR... cannot fail the step: its files are in place.
tidy() { rmdir "$@" || :; }

written() { mv -f "${0%/*}/written" "${0%/tmp/*}/files/$SUB_STEP"; }
