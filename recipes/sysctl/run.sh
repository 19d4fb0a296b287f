#!/bin/sh
# Sets kernel parameters, and writes them to a file for the next boot. As a probe, it only says what it would do.
# shellcheck disable=SC2154 # sub sets the params
set -eu
export LC_ALL=C
status=0
# Each step has its own. The name sorts late, since at boot the last one wins.
own=zz-sub-${SUB_LAYER:+$SUB_LAYER.}${SUB_TASK:+$SUB_TASK.}$SUB_STEP.conf
file=/etc/sysctl.d/$own

fail() { printf '%s\n' "$*" >&2; exit 1; }

# refuse fails a run before it has changed anything. A probe goes on, since an earlier step may bring what is missing.
refuse() { printf '%s\n' "$*" >&2; status=1; [ -n "$SUB_PROBE" ] || exit 1; }

# would says what is to be done, and succeeds if it is to be done now.
would() { printf '%s\n' "$*"; [ -z "$SUB_PROBE" ] || { status=1; return 1; }; }

# words puts one space between them. The kernel prints tabs.
words() { awk '{ $1 = $1; print }'; }

# as_path swaps dots and slashes, as in net.ipv4.conf.eth0/10.forwarding, unless a slash comes first.
as_path() { case ${1%%.*} in */*) printf %s "${1#/}" ;; *) printf %s "$1" | tr ./ /. ;; esac; }

# value_in FILE prints what it gives the key at $path, if it gives anything.
value_in() {
	dotted=$(printf %s "$path" | tr ./ /.) path=$path awk '
		{ key = $0; sub(/[ \t]*=.*/, "", key); sub(/^[ \t]*-?/, "", key) }
		/=/ && (key == ENVIRON["dotted"] || key == ENVIRON["path"]) { sub(/^[^=]*=/, ""); value = $0 }
		END { print value }' "$1" | words
}

# check refuses a key that the kernel lacks, or that the next boot would not keep.
check() {
	case /$path/ in */../* | *[!!-~]* | *[=*?[]*) fail "$key cannot be the name of a kernel parameter" ;; esac
	[ -f "/proc/sys/$path" ] || [ "${SUB_REHEARSAL-}" = 1 ] || refuse "the kernel has no $key; if a module brings it, load that in an earlier step"
	for other in /etc/sysctl.conf /etc/sysctl.d/*.conf /run/sysctl.d/*.conf /usr/local/lib/sysctl.d/*.conf /usr/lib/sysctl.d/*.conf; do
		[ -f "$other" ] || continue
		case $other in "$file") continue ;; /etc/sysctl.conf | */zz-sub-*) ;; *) expr "x${other##*/}" \> "x$own" >/dev/null || continue ;; esac
		case $(value_in "$other") in '' | "$value") ;; *) refuse "$other gives $key another value, and would undo this one; take it out there" ;; esac
	done
	case $path in net/bridge/*) module=br_netfilter ;; net/*nf_conntrack*) module=nf_conntrack ;; *) return 0 ;; esac
	! grep -qs "^$module " /proc/modules || grep -qsx "$module" /etc/modules /etc/modules-load.d/*.conf /usr/lib/modules-load.d/*.conf ||
		refuse "a boot skips $key unless $module is loaded by then; name that in a file in /etc/modules-load.d"
}

set_now() {
	if [ "${SUB_REHEARSAL-}" = 1 ]; then
		[ -n "$SUB_PROBE" ] || echo "setting $key now is not rehearsed: a stand-in has no kernel of its own"
		return 0
	fi
	live=$(words 2>/dev/null <"/proc/sys/$path") || live=''
	[ "$live" != "$value" ] || return 0
	would "set $key to $value${live:+, from $live}" || return 0
	printf '%s\n' "$value" >"/proc/sys/$path" || fail "the kernel does not take $value for $key"
	live=$(words <"/proc/sys/$path")
	[ "$live" = "$value" ] || fail "the kernel has made $live of $value for $key; write it as the kernel prints it"
}

take() { key=$1 path=$(as_path "$1") value=$(printf '%s\n' "$2" | words); }

wanted="# Written by sub, for the step $SUB_STEP."
eval "set -- $settings_words"
while [ $# -gt 0 ]; do
	take "$1" "$2"
	check
	wanted=$(printf '%s\n%s = %s' "$wanted" "$key" "$value")
	shift 2
done

# The kernel comes first, so that the file gets no value which it refuses.
eval "set -- $settings_words"
while [ $# -gt 0 ]; do
	take "$1" "$2"
	set_now
	shift 2
done

if [ "$(cat "$file" 2>/dev/null)" != "$wanted" ] && would "write $file, for the next boot"; then
	mkdir -p "${file%/*}"
	printf '%s\n' "$wanted" >"$file.new"
	sync "$file.new"
	mv -f "$file.new" "$file"
fi
exit $status
