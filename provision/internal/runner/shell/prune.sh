# shellcheck shell=sh disable=SC2154,SC2034,SC2164
# Follows takeover.sh and remove.sh in an exported script, and fills the lists as the operator would.

printf '' >"$r_gone" && printf '' >"$r_save"

# absent PATH... lists those that exist, and saves those that are not as sub wrote them.
absent() {
	for r_path; do
		[ -e "$r_path" ] || [ -L "$r_path" ] || continue
		printf '%s\n' "$r_path" >>"$r_gone"
		recall "$r_path"
		! intact "$r_path" || continue
		[ -z "$t_secret" ] || [ -L "$r_path" ] || refuse "cannot remove $r_path: it was edited, and may hold secrets"
		printf '%s\n' "$r_path" >>"$r_save"
	done
}

# among LIST PATH is true if a line of the file is the path, or another name for it.
among() {
	grep -aF -e "/${2##*/}" "$1" | {
		while IFS= read -r r_other; do
			# shellcheck disable=SC3013 # every sh on Linux has -ef
			[ "${r_other##*/}" != "${2##*/}" ] || [ ! "${r_other%/*}/" -ef "${2%/*}/" ] || exit 0
		done
		exit 1
	}
}

# unwritten WRITTEN PATH... refuses to remove one of the lines of WRITTEN.
unwritten() {
	printf %s "$1" >"$r_gone.kept"
	shift
	for r_path; do
		! among "$r_gone.kept" "$r_path" || refuse "$r_path is to be absent, and is written under another name"
	done
}

recorded() { LC_ALL=C sed -n 's/^[0-9a-f]\{64\}  //p' "$@"; }

# prune KEPT ROOT... lists what the step wrote, but for the lines of KEPT and the files of
# other layers. The first ROOT that a path is in decides: +FOLDER prunes, and -FOLDER does not.
prune() {
	[ -e "$t_own" ] || return 0
	r_cut=$(grep -ax unfinished "$t_own") || :
	{
		printf %s "$1"
		for r_path in "$t_main"/files/* "$t_main"/layers/*/files/*; do
			[ "${r_path%/*}" = "${t_own%/*}" ] || [ ! -r "$r_path" ] || recorded "$r_path"
		done
	} >"$r_gone.kept"
	# What is listed twice is no candidate.
	recorded "$t_own" | LC_ALL=C sort -u | LC_ALL=C sort - "$r_gone.kept" "$r_gone.kept" | LC_ALL=C uniq -u >"$r_gone.some"
	shift
	while IFS= read -r r_path; do
		for r_root in "$@" -; do
			case $r_path in "${r_root#?}"*) break ;; esac
		done
		case $r_root in -*) continue ;; esac
		r_plain=
		[ ! -f "$r_path" ] || [ -L "$r_path" ] || ! enter "${r_path%/*}/" || r_plain=1
		cd "$r_home"
		[ -n "$r_plain" ] || continue
		! among "$r_gone.kept" "$r_path" || continue
		[ -z "$r_cut" ] || sed '/^unfinished$/q' "$t_own" | recorded | grep -qxF "$r_path" || { recall "$r_path" && intact "$r_path"; } || continue
		absent "$r_path"
	done <"$r_gone.some"
	unset OLDPWD
}
