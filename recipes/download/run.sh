#!/bin/sh
# Fetches a file, verifies it, and puts it or its contents in place. As a probe, it only says what it would do.
# shellcheck disable=SC2154 # sub sets the params
set -eu
export LC_ALL=C

fail() { printf '%s\n' "$*" >&2; exit 1; }
sum_of() { sha256sum <"$1" | cut -c1-64; }

case $dest in /*) ;; *) dest=$HOME/${dest#\~/} ;; esac
$unpack || [ "$dest" = "${dest%/}" ] || fail "dest $dest is a folder; give the file's own path"
dest=${dest%/}
sha256=$(printf %s "$sha256" | tr A-F a-f)
name=$(printf '%s\n' "$url" | sed 's/[?#].*//; s,.*[/@],,') # the rest may hold a token
# The archive's hash once all is in place, and then the hash and name of each file that came out of it.
record=$dest/.sub-download-${SUB_LAYER:+$SUB_LAYER.}$SUB_STEP
work=${dest%/*}/.sub-download-${dest##*/}.new

# What this step last fetched, as hashes of the bytes and of the URL; and the copies of what it has replaced.
own=$HOME/.sub-download/${SUB_LAYER:+$SUB_LAYER.}$SUB_STEP
source="$sha256 $(printf %s "$url" | sha256sum | cut -c1-64)"
last=$(cat "$own/source" 2>/dev/null) || last=''

# url_is_new: only the URL has changed, so the hash may have been forgotten.
url_is_new() { [ "${last% *}" = "$sha256" ] && [ "$last" != "$source" ]; }

# save FOLDER copies the files that its input names, which this recipe did not write as they are.
save() {
	copies=$own/originals-$(date -u +%Y%m%dT%H%M%S)-$$
	while IFS= read -r file; do
		mkdir -p "$copies/${file%/*}"
		cp -pP "$1/$file" "$copies/$file"
	done
	[ ! -d "$copies" ] || printf 'saved what it replaces in %s\n' "$copies"
}

# fetch leaves the verified bytes in $work/file.
fetch() {
	mkdir -p "${dest%/*}/"
	rm -rf "$work"
	mkdir -m 700 "$work"
	trap 'rm -rf "$work"' EXIT
	if command -v curl >/dev/null; then
		printf 'url = "%s"\n' "$url" | curl -fsSL --globoff --connect-timeout 30 --speed-time 120 -o "$work/file" -K - || fail "cannot fetch $name"
	elif command -v wget >/dev/null; then
		wget -q -O "$work/file" "$url" || fail "cannot fetch $name"
	else
		fail "this host has neither curl nor wget"
	fi
	found=$(sum_of "$work/file")
	[ "$found" = "$sha256" ] || fail "$name has the sha256 $found, not $sha256; nothing was changed"
}

# Whoever may read a file may run it.
with_x() { printf '%o' $((0$1 | (0$1 & 0444) >> 2)); }

place_file() {
	[ ! -e "$dest" ] || [ -f "$dest" ] || fail "$dest is not a plain file; give the file's own path, or unpack = true"
	mode=$(stat -Lc %a "$dest" 2>/dev/null) || mode=644
	wanted=$mode
	! $executable || wanted=$(with_x "$mode")
	if [ -f "$dest" ] && [ "$(sum_of "$dest")" = "$sha256" ] && ! url_is_new; then
		[ "$mode" != "$wanted" ] || return 0
		echo "make $dest executable"
		[ -z "$SUB_PROBE" ] || exit 1
		chmod "$wanted" "$dest"
		return
	fi
	printf 'download %s to %s\n' "$name" "$dest"
	[ -z "$SUB_PROBE" ] || exit 1
	fetch
	if [ -e "$dest" ]; then
		case $(sum_of "$dest") in "$sha256" | "${last% *}") ;; *) printf './%s\n' "${dest##*/}" | save "${dest%/*}/" ;; esac
		chown "$(stat -Lc %u:%g "$dest")" "$work/file"
	fi
	chmod "$wanted" "$work/file"
	sync "$work/file"
	mv -f "$work/file" "$dest"
}

# sums FOLDER prints a line as sha256sum does for each file and link that its input names. names is the way back.
sums() (
	cd "$1"
	while IFS= read -r file; do
		if [ -L "$file" ]; then printf '%s  %s\n' "$(readlink "$file" | sha256sum | cut -c1-64)" "$file" >&3; elif [ -f "$file" ]; then printf '%s\0' "$file"; fi
	done >"$work/plain"
	xargs -0r sha256sum <"$work/plain"
) 3>&1
names() { cut -c67- "$@" | sed '\,/\.\./,d' | sort -u; }

is_unpacked() {
	[ "$(head -n 1 "$record" 2>/dev/null)" = "$sha256 $strip" ] || return 1
	tail -n +2 "$record" | names | while IFS= read -r file; do [ -e "$dest/$file" ] || [ -L "$dest/$file" ] || exit 1; done
}

write_record() { cat >"$work/record" && sync "$work/record" && mv -f "$work/record" "$record"; }

# merge FROM TO moves all that one folder holds into another. The folders that are there keep their modes and owners.
merge() (
	for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		to=$2/${from##*/}
		if [ -d "$from" ] && [ ! -L "$from" ] && [ -d "$to" ]; then
			merge "$from" "$to"
		elif [ -e "$from" ] || [ -L "$from" ]; then
			mv -fT "$from" "$to"
		fi
	done
)

# unpack_aside sets tree. It leaves out the archive's owners, and its entry for ./ does not reach dest.
unpack_aside() {
	tree=$work/tree
	mkdir "$tree"
	case $(od -An -tx1 -N2 "$work/file" | tr -d ' ') in
	504b)
		command -v unzip >/dev/null || fail "$name is a zip archive; install unzip in an earlier step"
		unzip -q "$work/file" -d "$tree"
		;;
	1f8b) tar -x -z -o -f "$work/file" -C "$tree" ;; # BusyBox does not notice a small one by itself
	fd37) tar -x -J -o -f "$work/file" -C "$tree" ;;
	*) tar -x -o -f "$work/file" -C "$tree" ;;
	esac
	chmod -R u+w,ug-s,go-w "$tree"
	! $strip || tree=$(find "$tree" -mindepth 1 -maxdepth 1)
	[ -d "$tree" ] || fail "strip needs an archive with one folder at its top, and nothing beside it"
}

# compare SIGN A B prints the lines of A that B has, for +, or lacks, for -.
compare() { other=$3 awk -v sign="$1" 'BEGIN { while ((getline line <ENVIRON["other"]) > 0) has[line] } ($0 in has) == (sign == "+")' "$2"; }

# remove_old FILE also removes the folders that this leaves empty, unless the new archive has them.
remove_old() {
	if [ -L "$dest/$1" ] || [ -f "$dest/$1" ]; then rm -f "$dest/$1"; fi
	folder=${1%/*}
	while { [ -L "$tree/$folder" ] || [ ! -d "$tree/$folder" ]; } && rmdir "$dest/$folder" 2>/dev/null; do folder=${folder%/*}; done
}

# check_way refuses to put a file where a folder holds others than the last archive's.
check_way() {
	while IFS= read -r file; do
		if [ -L "$dest/$file" ] || [ ! -d "$dest/$file" ]; then continue; fi
		[ -z "$(cd "$dest" && find "$file" ! -type d | compare - - "$work/old")" ] || fail "$name has a file in the place of the folder $dest/${file#./}; move that away"
	done <"$work/new"
}

# outdate_others has another step drift if this one replaces a file of its archive. Nearly every archive has a README of its own.
outdate_others() {
	for other in "$dest"/.sub-download-*; do
		if [ "$other" = "$record" ] || [ ! -f "$other" ]; then continue; fi
		replaced=$(tail -n +2 "$other" | compare - - "$work/new.sums" | names | compare + - "$work/new")
		! printf %s "$replaced" | grep -qviE '/(README|LICEN[CS]E|COPYING|NOTICE|CHANGELOG)[^/]*$' || sed -i '1s/.*/unfinished/' "$other"
	done
}

place_archive() {
	[ ! -e "$dest" ] || [ -d "$dest" ] || fail "$dest is not a folder, which unpack needs"
	! is_unpacked || url_is_new || return 0
	printf 'download %s, and unpack it into %s\n' "$name" "$dest"
	[ -z "$SUB_PROBE" ] || exit 1
	fetch
	unpack_aside
	(cd "$tree" && find . ! -type d) | sums "$tree" >"$work/new.sums"
	[ -s "$work/new.sums" ] || fail "$name is no archive, or has no file in it"
	tail -n +2 "$record" >"$work/old.sums" 2>/dev/null || :
	names "$work/new.sums" >"$work/new"
	names "$work/old.sums" >"$work/old"
	sort -u "$work/old.sums" "$work/new.sums" >"$work/known.sums"
	mkdir -p "$dest"
	check_way
	names "$work/known.sums" | sums "$dest" | compare - - "$work/known.sums" | names | save "$dest"
	{ echo unfinished; cat "$work/known.sums"; } | write_record
	outdate_others
	compare - "$work/old" "$work/new" | while IFS= read -r file; do remove_old "$file"; done
	merge "$tree" "$dest"
	sync -f "$dest"
	{ echo "$sha256 $strip"; cat "$work/new.sums"; } | write_record
}

[ -n "$SUB_PROBE" ] || (umask 077 && mkdir -p "$own")
if $unpack; then place_archive; else place_file; fi
[ -n "$SUB_PROBE" ] || echo "$source" >"$own/source"
