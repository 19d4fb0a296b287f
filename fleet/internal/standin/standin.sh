# shellcheck shell=sh
# Makes a container behave like a host. usage: standin.sh FUNCTION [ARGUMENT]
#
# An engine mounts its own hosts, hostname and resolv.conf, and no step could replace a mount. But it follows links. So
# at each start the three are links into engine/, which gets the mounts, and boot then puts plain files in their place.
here=/.standin
mounted='hosts hostname resolv.conf'

# stow keeps the three files for the next start.
stow() {
	for name in $mounted; do
		mv -f "/etc/$name" "$here/stowed/$name" && ln -s "$here/engine/$name" "/etc/$name"
	done 2>/dev/null
	return 0
}

unstow() {
	for name in $mounted; do
		mv -f "$here/stowed/$name" "/etc/$name" && continue
		rm -f "/etc/$name"
		cat "$here/first/$name" >"/etc/$name"
	done 2>/dev/null
	return 0
}

# boot INIT is the first process.
boot() {
	umask 022
	unstow
	if [ ! -e "$here/init" ]; then
		echo "$1" >"$here/init"
		rm -f /usr/sbin/policy-rc.d # which keeps packages from starting their services
		[ -d /root ] || mkdir -m 700 /root
	fi
	mkdir -m 1777 /run/lock 2>/dev/null
	[ "$1" != systemd ] || { drop_sandboxes; leave_shared_cgroup 2>/dev/null; }
	while read -r key value; do
		[ "$key" != CapBnd: ] || echo "$value"
	done </proc/self/status
	echo ready
	[ "$1" = none ] || exec /sbin/init >&2
	trap exit TERM
	while :; do
		sleep 86400 &
		wait $! # and for every orphan
	done
}

# drop_sandboxes turns off those that systemd insists on. It goes without the others by itself, where it cannot make namespaces.
drop_sandboxes() {
	mkdir -p /run/systemd/system/service.d
	printf '%s\n' '[Service]' BindPaths= BindReadOnlyPaths= TemporaryFileSystem= PrivateNetwork=no >/run/systemd/system/service.d/zz-stand-in.conf
}

# leave_shared_cgroup is for an engine that has cgroups turned off, as within another container. There,
# the stand-ins' systemds would remove each other's. A process outside this one's namespace is listed as 0.
leave_shared_cgroup() {
	grep -qx 0 /sys/fs/cgroup/cgroup.procs || return 0
	for other in /sys/fs/cgroup/sub-stand-in-*; do
		! grep -qx 'populated 0' "$other/cgroup.events" || find "$other" -depth -type d -exec rmdir {} +
	done
	read -r id </proc/sys/kernel/random/uuid
	for _ in 1 2 3; do # another may take it for an old one
		mkdir -p "/sys/fs/cgroup/sub-stand-in-$id" && echo $$ >"/sys/fs/cgroup/sub-stand-in-$id/cgroup.procs" && return
	done
}

await_systemd() {
	while :; do
		case $(systemctl is-system-running --wait 2>/dev/null) in
		running | degraded) return ;;
		maintenance) return 1 ;;
		esac
		sleep 0.1
	done
}

# login starts sh with what sshd would give it, and with nothing of the engine's.
login() {
	exec env -i PATH=$here/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root USER=root LOGNAME=root SHELL=/bin/sh \
		sh "$here/standin.sh" session
}

session() {
	[ ! -r /etc/environment ] || while IFS='=' read -r _name _value || [ -n "$_name" ]; do
		_name=${_name#export } _value=${_value#[\"\']}
		case $_name in '' | [0-9]* | *[!A-Za-z0-9_]*) ;; *) export "$_name=${_value%[\"\']}" ;; esac
	done </etc/environment
	umask 022
	cd && SUB_REHEARSAL=1 exec sh
}

restart() {
	stow
	read -r init <"$here/init"
	if [ "$init" = none ]; then kill -TERM 1; else reboot; fi
}

# running names the processes that steps or init have started. A sleep does nothing, and the runner's may linger.
running() {
	for stat in /proc/[0-9]*/stat; do
		read -r line 2>/dev/null <"$stat" || continue
		name=${line#*(}
		# shellcheck disable=SC2086 # the state, the parent, the group and the session
		set -- ${line##*) }
		[ "$1" = Z ] || [ "$2" = 0 ] || [ "$2" = $$ ] || [ "$4" = 1 ] || [ "${name%) *}" = sleep ] || printf '%s\n' "${name%) *}"
	done
}

# pack readies the stand-in to become an image. It fails if something runs that no init would start again.
pack() {
	read -r init <"$here/init"
	for _ in 1 2 3 4 5; do # the last run's shells are ending
		running >"$here/running"
		[ -s "$here/running" ] || break
		sleep 0.2
	done
	[ "$init" != none ] || [ ! -s "$here/running" ] || return 1
	stow
}

# is_whole fails if a stand-in that was started from such an image lacks a process that was running then.
is_whole() {
	running >"$here/running.now"
	while read -r name; do
		grep -qxF -- "$name" "$here/running.now" || return 1
	done <"$here/running"
}

"$@"
