# shellcheck shell=sh
# send_file PATH prints a file, and writes nothing on the host. Its replies are
#
#	begin SIZE METHOD    SIZE is "unknown" if stat cannot tell; METHOD is how the file is summed
#	sent                 its body is the file
#	end SUM steady|moved SUM is from a second reading; "moved" if stat saw a change meanwhile
#
# In place of the first or the last comes "refused WHY", whose body is what a utility said.

refuse() {
	printf %s "${2-}"
	say refused "$1"
}

stamp() { stat -L -c '%s %b %i %y %z' "$1" 2>&1; }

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
	{ said=$(cat "$1" 2>&1 >&3); } 3>&1
	status=$?
	say sent
	[ "$status" = 0 ] || { refuse failed "$said"; return; }
	sum=$("$method" 2>&1 <"$1") || { refuse failed "$sum"; return; }
	if [ "$(stamp "$1")" = "$before" ]; then say end "${sum%% *}" steady; else say end "${sum%% *}" moved; fi
}
