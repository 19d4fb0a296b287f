#!/bin/sh
# Makes, changes and removes local accounts. As a probe, it only says what it would do.
# shellcheck disable=SC2154 # sub sets the params
set -eu
PATH=$PATH:/usr/sbin:/sbin
# Each removed account, as NAME:UID:GID:MODE:HOME. The last two are of a home that was kept.
removed=/etc/sub-removed-accounts

fail() { printf '%s\n' "$*" >&2; exit 1; }

# refuse fails a run before it has changed anything. A probe goes on, since an earlier step may bring what is missing.
refuse() { printf '%s\n' "$*" >&2; status=1; [ -n "$SUB_PROBE" ] || exit 1; }

# would says what is to be done, and succeeds if it is to be done now.
would() { printf '%s\n' "$*"; [ -z "$SUB_PROBE" ] || { status=1; return 1; }; }

# look_up sets uid, gid, home and has_shell, which are empty if there is no such account; and the rest, if it was once removed.
look_up() {
	IFS=: read -r _ _ uid gid _ home has_shell <<-ENTRY
		$(awk -F: -v name="$name" '$1 == name' /etc/passwd)
	ENTRY
	IFS=: read -r _ old_uid old_gid old_mode kept <<-ENTRY
		$(awk -F: -v name="$name" '$1 == name' "$removed" 2>/dev/null | tail -n 1)
	ENTRY
}

is_group() { cut -d: -f1 /etc/group | grep -qxF "$1"; }
is_login() { [ "$uid" = "$login_uid" ]; }
has_line() { printf '%s\n' "$1" | grep -qxF "$2"; }

# lines WORDS prints each item of a list on a line.
lines() { eval "set -- $1"; [ $# = 0 ] || printf '%s\n' "$@" | sed 's/[[:space:]]*$//; /^$/d'; }

# enter_ssh_folder fails if .ssh is a link. After cd, it no longer matters whether it becomes one.
enter_ssh_folder() { cd -P "$home" && real=${PWD%/}/.ssh && cd -P .ssh && [ "$PWD" = "$real" ]; }

# check refuses what cannot be done for an account.
check() {
	case $seen in *" $name "*) refuse "the account $name is listed twice" ;; esac
	seen="$seen$name "
	[ -n "$uid" ] || ! id "$name" >/dev/null 2>&1 || refuse "the account $name is not in /etc/passwd, but comes from a directory"
	if $absent; then
		case $uid in 0 | "$login_uid") refuse "will not remove the account $name, which is root or the one that sub logs in with" ;; esac
		return 0
	fi
	# An account that is yet to be made brings a group of its name.
	[ -n "$uid" ] || coming="$coming$name "
	for group in $(lines "${groups_words-}"); do
		case $coming in *" $group "*) continue ;; esac
		is_group "$group" || refuse "there is no group $group for $name; make it in an earlier step"
	done
	[ -x "${shell-/bin/sh}" ] || refuse "there is no shell $shell for $name; install it in an earlier step"
	if [ -n "${keys_words-}" ] && command -v ssh-keygen >/dev/null; then
		whole=$(lines "$keys_words" | grep -v 'AAAA.* AAAA' | ssh-keygen -lf - 2>/dev/null | wc -l)
		[ "$whole" -eq "$(lines "$keys_words" | wc -l)" ] || refuse "one of the keys of $name is cut short, or is not one public key; try each with: ssh-keygen -lf FILE"
	fi
	if is_login; then
		case ${shell-} in */nologin | */false) refuse "will not give $shell to $name, which sub logs in with" ;; esac
		[ -n "${keys_words-kept}" ] || [ ! -s "$home/.ssh/authorized_keys" ] || refuse "will not take every key from $name, which sub logs in with"
	fi
	if [ -z "$uid" ]; then
		home=${kept:-$(useradd -D | sed -n 's/^HOME=//p')/$name}
		# An open folder of root's hides nothing from its new owner.
		[ ! -e "$home" ] || is_kept || [ -n "$(find "$home" -prune -user 0 -perm -005)" ] ||
			refuse "$home is there, and may be someone else's; move it away, or make the account $name with its uid by hand"
	elif [ -n "${keys_words+given}" ]; then
		[ -d "$home" ] || refuse "the home of $name, $home, is missing"
		[ ! -L "$home/.ssh" ] || refuse "$home/.ssh is a link, which root may not follow; put a folder in its place"
	fi
}

# is_kept: the home is one that remove has closed.
is_kept() { [ "$(stat -Lc '%u %a' "$home" 2>/dev/null)" = "0 700" ] && [ "$home" = "$kept" ]; }

# processes lists those of the uid, but not those in containers, where it may be another's.
processes() {
	grep -l "^Uid:.${uid}[[:space:]]" /proc/[0-9]*/status 2>/dev/null | cut -d/ -f3 | while read -r pid; do
		[ "$(stat -Lc %d:%i "/proc/$pid/root" 2>/dev/null)" != "$(stat -c %d:%i /)" ] || echo "$pid"
	done
}

# remove takes the keys first, so that no new session begins. A home stays as it is if it is another's, or shared.
remove() {
	if ! is_kept; then
		kept='' old_mode=''
		if [ "$(stat -Lc %u "$home" 2>/dev/null)" = "$uid" ] && [ "$(cut -d: -f6 /etc/passwd | grep -cxF "$home")" = 1 ]; then
			kept=$home old_mode=$(stat -Lc %a "$home")
			rm -f "$removed.$name"
		fi
		printf '%s\n' "$name:$uid:$gid:$old_mode:$kept" >>"$removed"
	fi
	if [ -n "$kept" ]; then
		(! enter_ssh_folder 2>/dev/null || rm -f authorized_keys authorized_keys2)
		chown 0:0 "$home/."
		chmod 00700 "$home/."
	fi
	for signal in TERM TERM KILL KILL; do
		pids=$(processes)
		[ -n "$pids" ] || break
		# shellcheck disable=SC2086 # they are numbers
		kill -s $signal $pids 2>/dev/null || :
		sleep 1
	done
	[ -z "$kept" ] || take_files
	userdel "$name"
}

# take_files first lists those that are root's already. It leaves one with a second name, which may be outside the home.
take_files() (
	cd -P "$home"
	umask 077
	if [ ! -e "$removed.$name" ]; then
		find . -xdev -mindepth 1 -user 0 -print0 >"$removed-new"
		mv "$removed-new" "$removed.$name"
	fi
	find . -xdev -user "$uid" \( -type d -o -links 1 \) -exec chown -h 0 {} +
)

# hand_back opens the home only when all in it has its owner.
hand_back() (
	cd -P "$home"
	find . -xdev -mindepth 1 -user 0 \( -type d -o -links 1 \) -exec chown -h "$uid" {} +
	[ "$uid" = "$old_uid" ] || find . -xdev -user "$old_uid" -exec chown -h "$uid" {} +
	[ "$gid" = "$old_gid" ] || find . -xdev -group "$old_gid" -exec chgrp -h "$gid" {} +
	xargs -0r chown -h 0 2>/dev/null <"$removed.$name" || : # some may be gone
	chown "$uid:$gid" .
	chmod "$old_mode" .
	printf '%s\n' "$name:$uid:$gid::" >>"$removed"
	rm -f "$removed.$name"
)

# add gives the account * for a password. With the usual !, an sshd without PAM would refuse its keys.
# A removed account's uid goes only to that account, since mail, jobs and files elsewhere may still have it.
add() {
	set -- -m -p '*' ${shell:+-s "$shell"} ${kept:+-d "$kept"}
	highest=$(awk -F: '$2 >= 1000 && $2 < 60000 { print $2 }' "$removed" 2>/dev/null | sort -n | tail -n 1)
	if [ -n "$old_uid" ] && ! cut -d: -f3 /etc/passwd | grep -qx "$old_uid"; then
		set -- "$@" -u "$old_uid"
	elif [ -n "$highest" ]; then
		set -- "$@" -K "UID_MIN=$((highest + 1))"
	fi
	! is_group "$name" || set -- "$@" -g "$name"
	useradd "$@" "$name"
	look_up
	is_kept || chown "$uid:$gid" "$home"
}

set_groups() {
	now=$(awk -F: -v name="$name" 'index("," $4 ",", "," name ",") { print $1 }' /etc/group)
	wanted=$(lines "$groups_words")
	changed=''
	for group in $wanted; do
		if ! has_line "$now" "$group" && would "add $name to the group $group"; then changed=yes; fi
	done
	for group in $now; do
		! is_login || wanted=$(printf '%s\n' "$wanted" "$group") # it never loses one, which may be its way to root
		if ! has_line "$wanted" "$group" && would "take $name out of the group $group"; then changed=yes; fi
	done
	[ -z "$changed" ] || usermod -G "$(printf '%s\n' "$wanted" | sort -u | grep . | paste -sd, -)" "$name"
}

# count_missing A B counts the lines of A that B lacks.
count_missing() {
	printf '%s\n' "$2" -- "$1" | awk 'in_a && NF && !($0 in has) { n++ } $0 == "--" { in_a = 1 } !in_a { has[$0] } END { print n + 0 }'
}

# keys_are_tidy is false of a link, of modes that sshd may refuse, and of authorized_keys2, which it reads too.
keys_are_tidy() {
	[ ! -L "$file" ] && [ ! -e "${file}2" ] &&
		{ [ -z "$wanted" ] || [ "$(stat -c %u:%a "${file%/*}" "$file" | paste -sd' ' -)" = "$uid:700 $uid:600" ]; }
}

# The account may put a link in the place of any name in its home, and write_keys follows none.
write_keys() (
	[ -e "$home/.ssh" ] || mkdir -m 700 "$home/.ssh"
	enter_ssh_folder || fail "$home/.ssh is not a plain folder"
	chown "$uid:$gid" .
	chmod 00700 .
	new=$(mktemp -u .sub-XXXXXXXXXX)
	(umask 077 && set -C && lines "$keys_words" >"$new")
	chown -h "$uid:$gid" "$new"
	sync "$new"
	[ ! -L authorized_keys ] || rm authorized_keys
	mv -fT "$new" authorized_keys
	rm -f authorized_keys2
)

set_keys() {
	file=$home/.ssh/authorized_keys wanted=$(lines "$keys_words") now=''
	if [ -n "$uid" ] && [ ! -L "$home/.ssh" ] && [ ! -L "$file" ] && [ -f "$file" ]; then now=$(cat "$file"); fi
	if [ "$now" = "$wanted" ] && keys_are_tidy; then return; fi
	if would "write the keys of $name: $(count_missing "$wanted" "$now") to add, $(count_missing "$now" "$wanted") to remove"; then write_keys; fi
}

apply() {
	if $absent; then
		if [ -n "$uid" ] && would "remove the account $name"; then remove; fi
		return
	fi
	if [ -z "$uid" ] && would "add the account $name$(! is_group "$name" || echo ", in the group $name that there is")"; then add; fi
	if [ -n "$uid" ] && is_kept && would "give $home back to $name"; then hand_back; fi
	if [ -n "$uid" ] && [ "${shell-$has_shell}" != "$has_shell" ] && would "set the shell of $name to $shell"; then usermod -s "$shell" "$name"; fi
	if [ -n "${groups_words+given}" ]; then set_groups; fi
	if [ -n "${keys_words+given}" ]; then set_keys; fi
}

[ "$(id -u)" = 0 ] || fail "accounts need root: add sudo = true to [provision]"
command -v useradd >/dev/null || fail "this host has no useradd; install the package shadow, or passwd"
login_uid=$(id -u "${SUDO_USER:-${DOAS_USER:-$(id -un)}}")
status=0 seen=' ' coming=' '
eval "set -- $users_words"
for account; do eval "$account"; look_up; check; done
for account; do eval "$account"; look_up; apply; done
exit $status
