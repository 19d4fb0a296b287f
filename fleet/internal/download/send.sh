# shellcheck shell=sh
# send_file PATH prints a file, and writes nothing on the host. Its replies are
#
#	begin SIZE METHOD    SIZE is "unknown" if stat cannot tell; METHOD is how the file is summed
#	sent                 its body is the file, and perhaps a little that has been added since
#	end SUM STATE        SUM is from a second reading. STATE is steady, grown or moved, by what stat saw meanwhile
#
# In place of the first or the last comes "refused WHY", whose body is what a utility said.

refuse() {
	printf %s "${2-}"
	say refused "$1"
}

stamp() { stat -L -c '%s %b %i %y %z' "$1" 2>&1; }

# find_state PATH sets state. A file has grown if it is longer than at first, and has not been replaced.
find_state() {
	state=moved
	now=$(stamp "$1") || return 0
	# shellcheck disable=SC2086
	set -- "${before%% *}" "${before#* * }" $now
	if [ "$now" = "$before" ]; then
		state=steady
	elif [ "$3" -gt "$1" ] && [ "$5" = "${2%% *}" ]; then
		state=grown
	fi
}

# copy_file PATH stops soon after the size that was announced, since a log may grow faster than it is read.
copy_file() {
	if [ "$size" = unknown ]; then cat "$1"; else dd if="$1" bs=131072 count=$((size / 131072 + 1)); fi
}

# sum_beginning PATH BYTES follows a send_file that ended with "grown". Its reply is another "end".
sum_beginning() {
	sum=$(head -c "$2" "$1" 2>/dev/null | "$method")
	find_state "$1"
	say end "${sum%% *}" $state
}

# A folder that may not be searched hides whether the file is there.
why_absent() {
	above=${1%/*}
	while [ -n "$above" ] && [ ! -e "$above" ]; do
		case $above in */*) above=${above%/*} ;; *) above= ;; esac
	done
	if [ -L "$1" ]; then
		case $(LC_ALL=C stamp "$1") in *'ermission denied') refuse denied ;; *) refuse dangling ;; esac
	elif [ -d "$above" ] && [ ! -x "$above" ]; then
		refuse denied
	else
		refuse missing
	fi
}

send_file() {
	[ -e "$1" ] || { why_absent "$1"; return; }
	[ ! -d "$1" ] || { refuse folder; return; }
	[ -f "$1" ] || { refuse special; return; }
	[ -r "$1" ] || { refuse denied; return; }
	before=$(stamp "$1") || { refuse failed "$before"; return; }
	size=${before%% *} blocks=${before#* }

	# In /proc and /sys the size is 0 or a page, whatever the file holds, and a reading may wait for ever.
	if [ "${blocks%% *}" = 0 ] && [ "$size" -le 65536 ]; then
		size=unknown
		if command -v timeout >/dev/null; then
			said=$(timeout 5 cat "$1" 2>&1 >/dev/null)
			case $? in 124 | 143) refuse endless; return ;; esac
		fi
	fi

	# Where coreutils has both, cksum is many times faster.
	method=sha256sum
	! command -v cksum >/dev/null || method='cksum'
	say begin "$size" "$method"
	{ said=$(copy_file "$1" 2>&1 >&3); } 3>&1
	status=$?
	say sent
	[ "$status" = 0 ] || { refuse failed "$(printf '%s\n' "$said" | head -n 1)"; return; }
	sum=$("$method" 2>&1 <"$1") || { refuse failed "$sum"; return; }
	find_state "$1"
	say end "${sum%% *}" $state
}
