# shellcheck shell=sh disable=SC2154,SC2034,SC2164
# Follows install.sh in a step that removes files. Their paths are the lines of
# $r_gone, and those that are saved first the lines of $r_save.

r_gone=${0%/*}/remove r_save=${0%/*}/save r_home=$PWD

# by_folder LIST COMMAND calls COMMAND FOLDER NAME... for a few of the paths at a time.
by_folder() (
	r_list=$1 r_command=$2
	set --
	while IFS= read -r r_path; do
		if [ $# -gt 200 ] || [ "${1-}" != "${r_path%/*}/" ]; then
			[ $# = 0 ] || "$r_command" "$@"
			set -- "${r_path%/*}/"
		fi
		set -- "$@" "${r_path##*/}"
	done <"$r_list"
	[ $# = 0 ] || "$r_command" "$@"
)

# enter FOLDER goes there by way of no link. It looks where each cd has led, so a
# link that is made meanwhile does not pass either.
enter() {
	case $1 in /*) cd / ;; *) cd -P "$r_home" ;; esac || return
	r_rest=$1
	while [ -n "$r_rest" ]; do
		r_name=${r_rest%%/*} r_rest=${r_rest#*/} r_from=${PWD%/}
		cd -P "./$r_name" || return
		case $r_name in '' | . | ..) ;; *) [ "$PWD" = "$r_from/$r_name" ] || return ;; esac
	done
}

removable() {
	enter "$1" || refuse "cannot remove $1$2: a folder above it is a link, or is gone"
	[ -w . ] || refuse "cannot remove $1$2: its folder is read-only"
	cd "$r_home"
	r_in=$1
	shift
	for r_name; do
		shift
		[ -L "$r_in$r_name" ] || set -- "$@" "$r_in$r_name"
	done
	replaceable "$@"
}

save() { must "save $1$2 in the ledger, so nothing was removed" keep "$@"; }

# prepare_removal does whatever may fail, and has prepare_record flush the ledger.
prepare_removal() {
	by_folder "$r_gone" removable
	by_folder "$r_save" save
	i_kept=1
}

# remove flushes the folder too: the record is about to forget these files.
remove() {
	r_in=$1
	shift
	enter "$r_in" && rm -f -- "$@" && sync . && return
	printf 'sub: cannot remove files from %s\n' "$r_in"
	exit 1
}
