# shellcheck shell=sh disable=SC2154,SC2034,SC2164
# Follows remove.sh in an exported script, and fills its lists as the operator would.

r_record=${0%/tmp/*}/files/$SUB_STEP
printf '' >"$r_gone" && printf '' >"$r_save"
r_secret=$(cat "${r_record%/*}"/* 2>/dev/null | grep -a '^secret  ') || :

# intact PATH RECORD... is true of a file that is as sub wrote it.
intact() {
	r_sum=$(sha256sum <"$1") && r_sum="${r_sum%% *}  $1" && shift && grep -qxF "$r_sum" "$@"
}

# absent PATH... lists those that exist. All are saved, unless they may hold secrets.
absent() {
	for r_path; do
		[ -e "$r_path" ] || [ -L "$r_path" ] || continue
		printf '%s\n' "$r_path" >>"$r_gone"
		if [ -n "$r_secret" ] && [ -f "$r_path" ] && [ ! -L "$r_path" ] && printf '%s\n' "$r_secret" | grep -qxF "secret  $r_path"; then
			intact "$r_path" "${r_record%/*}"/* || refuse "cannot remove $r_path: it was edited, and may hold secrets"
		else
			printf '%s\n' "$r_path" >>"$r_save"
		fi
	done
}

recorded() { LC_ALL=C sed -n 's/^[0-9a-f]\{64\}  //p' "$@"; }

# prune KEPT ROOT... lists what the step wrote, but for the lines of KEPT and the files of
# other layers. The first ROOT that a path is in decides: +FOLDER prunes, and -FOLDER does not.
prune() {
	[ -e "$r_record" ] || return 0
	r_main=${0%/tmp/*} r_cut=$(grep -ax unfinished "$r_record") || :
	case $r_main in */layers/*) r_main=${r_main%/layers/*} ;; esac
	recorded "$r_record" >"$r_gone.all"
	{
		LC_ALL=C sort -u "$r_gone.all"
		# What is listed twice is no candidate.
		printf %s "$1$1"
		for r_path in "$r_main"/files/* "$r_main"/layers/*/files/*; do
			[ "${r_path%/*}" = "${r_record%/*}" ] || [ ! -r "$r_path" ] || recorded "$r_path" "$r_path"
		done
	} | LC_ALL=C sort | LC_ALL=C uniq -u >"$r_gone.some"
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
		[ -z "$r_cut" ] || sed '/^unfinished$/q' "$r_record" | recorded | grep -qxF "$r_path" || intact "$r_path" "$r_record" || continue
		absent "$r_path"
	done <"$r_gone.some"
	unset OLDPWD
}
