#!/bin/sh
# Edits lines of one file, and replaces it whole. As a probe, it only says what it would do.
# It names the file's own lines by number, since they may hold a password.
# shellcheck disable=SC2154 # sub sets the params
set -eu
export LC_ALL=C
cr=$(printf '\r')
newline='
'

fail() { printf '%s\n' "$*" >&2; exit 1; }

# The file's content is kept in $text, with a newline after each line. filter COMMAND passes it through one.
filter() { text=$(printf %s "$text" | "$@" && echo .) && text=${text%.}; }

# hits prints the numbers of the lines that equal $line or match $match. The environment keeps a line plain text.
hits() {
	[ -z "${line+given}" ] || printf %s "$text" | line=$line awk '$0 "" == ENVIRON["line"] "" { print NR }'
	[ -z "${match-}" ] || printf %s "$text" | grep -anE -e "$match" | spared=$spared awk -v absent="$absent" '
		{ number = substr($0, 1, index($0, ":") - 1); sub(/^[0-9]*:/, "") }
		absent == "false" || !index(ENVIRON["spared"], "\n" $0 "\n") { print number }'
}

# check_sshd NUMBER refuses a line that sshd would not heed there. It takes the first value that it reads.
check_sshd() {
	case ${path##*/} in sshd_config) ;; *) return 0 ;; esac
	case $line in [[:space:]]* | [Mm]atch[[:space:]]*) return 0 ;; esac # it is meant for a Match block
	cure="put the line in a drop-in instead: send a file such as $path.d/00-local.conf"
	above=$(printf %s "$text" | awk -v n="$1" 'NR < n { sub(/=/, " "); print tolower($1) }')
	keyword=$(printf '%s\n' "$line" | awk -F'[ \t=]' '/^[A-Za-z]/ { print tolower($1) }')
	is_above() { printf '%s\n' "$above" | grep -qxF -e "$1"; }
	! is_above match || fail "line $1 of $path is in a Match block; $cure"
	! is_above include || [ -n "$numbers" ] || fail "an Include in $path would win over a line at its end; $cure"
	case $keyword in '' | acceptenv | allow*s | deny*s | hostkey | hostcertificate | include | listenaddress | port | subsystem) return 0 ;; esac # these add up
	! is_above "$keyword" || fail "an earlier line of $path sets ${line%%[ =]*}, and wins; have match find that one"
	is_above include || return 0
	for other in "$path".d/*.conf; do
		! grep -siE "^[[:space:]]*${keyword}[[:space:]=]" "$other" | grep -qvixF -e "$line" || fail "$other sets ${line%%[ =]*} too, and wins; $cure"
	done
}

# edit makes one, and adds what it did to $edits.
edit() {
	[ -n "${line+given}" ] || { $absent && [ -n "${match-}" ]; } || fail "each item needs a line; one with absent = true may have a match instead"
	echo | grep -qE -e "${match-}" || [ $? = 1 ] || fail "grep -E does not take the match $match"
	numbers=$(hits | sort -nu)
	first=${numbers%%[!0-9]*}
	if $absent; then
		for number in $numbers; do note "remove line $number of $path, for: ${line-$match}"; done
		[ -z "$numbers" ] || filter sed "$(printf '%s\n' "$numbers" | sed 's/$/d/')"
	elif [ -z "$numbers" ]; then
		check_sshd $(($(printf %s "$text" | wc -l) + 1))
		note "append to $path: $line"
		filter rewrite 0
	else
		check_sshd "$first"
		[ "$(printf %s "$text" | sed -n "${first}p")" != "$line" ] || return 0
		note "replace line $first of $path with: $line"
		filter rewrite "$first"
	fi
}

# rewrite NUMBER puts $line in that one's place, or with 0 at the end.
rewrite() { line=$line awk -v n="$1" '{ print NR == n ? ENVIRON["line"] : $0 } END { if (!n) print ENVIRON["line"] }'; }

note() { edits=$edits$1$newline; }

edit_all() {
	edits='' spared=$newline
	eval "set -- $lines_words"
	for item; do eval "$item"; $absent || spared=$spared${line-}$newline; done
	for item; do eval "$item"; edit; done
}

case $path in /*) ;; *) path=$HOME/${path#\~/} ;; esac
file=$(readlink -f "$path") || file=$path # a rename would turn a link into a plain file
unset text # a var of that name would have it exported
text='' ending=''
if [ -e "$file" ]; then
	[ -f "$file" ] || fail "$path is not a plain file"
	[ -r "$file" ] || fail "cannot read $path: add sudo = true to [provision]"
	[ "$(tr -cd '\000' <"$file" | wc -c)" -eq 0 ] || fail "$path holds NUL bytes, so it is not text"
	filter awk '{ print }' "$file" # which ends the last line
	# A file whose lines all end in CRLF keeps that.
	if grep -aq "$cr\$" "$file" && ! head -n "$(wc -l <"$file")" "$file" | grep -aqv "$cr\$"; then ending=$cr; filter sed "s/$cr\$//"; fi
fi

edit_all
[ -n "$edits" ] || exit 0
printf %s "$edits"
[ -e "$file" ] || fail "there is no file $path; to make one, send it with files"
edit_all
[ -z "$edits" ] || fail "the items undo each other, so the next run would $edits"
[ -z "$SUB_PROBE" ] || exit 1

new=$(mktemp "${file%/*}/.sub-lines-XXXXXX")
trap 'rm -f "$new"' EXIT
cp -a "$file" "$new"
printf %s "$text" | sed "s/\$/$ending/" >"$new"
[ "$(stat -c '%a %u %g' "$new")" = "$(stat -c '%a %u %g' "$file")" ] || fail "cannot keep the mode and owner of $path: add sudo = true to [provision]"
sync "$new"
mv -f "$new" "$file"
