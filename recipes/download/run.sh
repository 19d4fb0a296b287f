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
# The archive's hash once all is in place, and then the files that came out of it.
record=$dest/.sub-download-${SUB_LAYER:+$SUB_LAYER.}$SUB_STEP
work=${dest%/*}/.sub-download-${dest##*/}.new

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
	if [ -f "$dest" ] && [ "$(sum_of "$dest")" = "$sha256" ]; then
		[ "$mode" != "$wanted" ] || return 0
		echo "make $dest executable"
		[ -z "$SUB_PROBE" ] || exit 1
		chmod "$wanted" "$dest"
		return
	fi
	printf 'download %s to %s\n' "$name" "$dest"
	[ -z "$SUB_PROBE" ] || exit 1
	fetch
	[ ! -e "$dest" ] || chown "$(stat -Lc %u:%g "$dest")" "$work/file"
	chmod "$wanted" "$work/file"
	sync "$work/file"
	mv -f "$work/file" "$dest"
}

is_unpacked() {
	[ "$(head -n 1 "$record" 2>/dev/null)" = "$sha256" ] || return 1
	tail -n +2 "$record" | while IFS= read -r file; do [ -e "$dest/$file" ] || [ -L "$dest/$file" ] || exit 1; done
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

place_archive() {
	[ ! -e "$dest" ] || [ -d "$dest" ] || fail "$dest is not a folder, which unpack needs"
	! is_unpacked || return 0
	printf 'download %s, and unpack it into %s\n' "$name" "$dest"
	[ -z "$SUB_PROBE" ] || exit 1
	fetch
	# Aside, and without the archive's owners: its entry for ./ must not change dest.
	mkdir "$work/tree"
	case $(od -An -tx1 -N2 "$work/file" | tr -d ' ') in
	504b) unzip -q "$work/file" -d "$work/tree" ;;
	1f8b) tar -x -z -o -f "$work/file" -C "$work/tree" ;; # BusyBox does not notice a small one by itself
	fd37) tar -x -J -o -f "$work/file" -C "$work/tree" ;;
	*) tar -x -o -f "$work/file" -C "$work/tree" ;;
	esac
	chmod -R u+w,ug-s,go-w "$work/tree"
	(cd "$work/tree" && find . ! -type d) | sort >"$work/new"
	tail -n +2 "$record" 2>/dev/null | sed '\,/\.\./,d' | sort >"$work/old"
	mkdir -p "$dest"
	{ echo unfinished; sort -u "$work/old" "$work/new"; } | write_record
	awk -v new="$work/new" 'BEGIN { while ((getline file <new) > 0) kept[file] } !($0 in kept)' "$work/old" | while IFS= read -r file; do
		if [ -L "$dest/$file" ] || [ -f "$dest/$file" ]; then rm -f "$dest/$file"; fi
	done
	merge "$work/tree" "$dest"
	sync -f "$dest"
	{ echo "$sha256"; cat "$work/new"; } | write_record
}

if $unpack; then place_archive; else place_file; fi
