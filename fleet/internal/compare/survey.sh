# shellcheck shell=sh
# Describes a host, and writes nothing. Each record is NUL KIND NUL NAME NUL TEXT. What fails goes to standard error.
# The caller defines walk and walk_to_hash, which each take the rest of a find command.
export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin"

record() { printf '\0%s\0%s\0' "$1" "${2-}"; }

tools() {
	for tool in find stat sha256sum readlink; do
		command -v "$tool" >/dev/null || echo "$tool is not installed" >&2
	done
}

packages() {
	record packages
	if [ -s /var/lib/dpkg/status ]; then
		# shellcheck disable=SC2016 # dpkg's own fields
		dpkg-query -W -f '${binary:Package} ${Version} (${db:Status-Want}, ${db:Status-Status})\n' |
			sed -e '/, not-installed)$/d' -e '/, config-files)$/d' -e 's/ (install, installed)$//'
	elif [ -d /var/lib/rpm ] || [ -d /usr/lib/sysimage/rpm ]; then
		rpm -qa --qf '%{NAME}.%{ARCH} %{EVR}\n'
	elif [ -e /lib/apk/db/installed ]; then
		awk '/^P:/ { name = substr($0, 3) } /^V:/ { print name, substr($0, 3) }' /lib/apk/db/installed
	elif [ -d /var/lib/pacman/local ]; then
		pacman -Q
	fi
}

accounts() {
	record passwd
	cat /etc/passwd
	record group
	cat /etc/group
	record passwords
	[ ! -r /etc/shadow ] || while IFS=: read -r name hash _; do
		case $hash in '') hash=empty ;; '!'* | '*'*) hash=locked ;; *) hash='set' ;; esac
		echo "$name $hash"
	done </etc/shadow
}

# hosts_file leaves out the line on which Debian has the host's own name.
hosts_file() {
	record hosts
	[ ! -f /etc/hosts ] || sed '/^127\.0\.1\.1[[:space:]]/d' /etc/hosts | sha256sum
}

services() {
	record services
	if command -v systemctl >/dev/null; then
		systemctl --root=/ list-unit-files --no-legend --no-pager --full --state=enabled,masked
		return
	fi
	for link in /etc/rc[2-5].d/S[0-9][0-9]* /etc/runlevels/*/*; do
		name=${link##*/}
		[ ! -L "$link" ] || echo "${name#S[0-9][0-9]} enabled"
	done
}

# files gives records of their own to the names that would not come back whole in a line of stat or sha256sum.
# shellcheck disable=SC2016 # for the inner shells
files() {
	format=%f:%u:%g:%U:%G odd=$(printf '*[\n\r\\\\]*')
	record stats
	walk ! -path "$odd" -exec stat -c "$format:%n" {} +
	record sums
	walk_to_hash ! -path "$odd" -type f -exec sha256sum {} +
	walk -type l -exec sh -c 'for f; do printf "\0link\0%s\0" "$f"; readlink "$f"; done' sh {} +
	walk -path "$odd" -exec sh -c 'for f; do
		printf "\0stat\0%s\0" "$f"; stat -c "$0" "$f"
		[ -L "$f" ] || [ ! -f "$f" ] || { printf "\0sum\0%s\0" "$f"; sha256sum <"$f"; }
	done' "$format" {} +
}

# survey FUNCTION... starts where a relative dest does.
survey() {
	cd 2>/dev/null || :
	{ failures=$(for part; do "$part"; done 2>&1 >&3); } 3>&1
	record failures
	printf %s "$failures"
}
