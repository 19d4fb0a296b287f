# shellcheck shell=sh disable=SC2154,SC2034
# Stages a step's files in private folders beside their destinations. Requests are
# sent without waiting, so after a failure the rest do nothing, and "staged" reports it.

stage_failed=

# stage_try COMMAND...
stage_try() {
	[ -z "$stage_failed" ] || return 1
	"$@" 2>&1 || stage_failed=1
	idle
	[ -z "$stage_failed" ]
}

# stage_in PREFIX... notes where files are about to be staged, on disk first,
# so that the next run can clear up after a power cut too. A note lasts until unstage.
stage_in() {
	busy
	cd "${HOME:-/}" 2>/dev/null || cd / || return
	# if attended
	for f_prefix; do
		shift
		case $noted in *"$nl$f_prefix$nl"*) ;; *) set -- "$@" "$f_prefix" && noted=$noted$nl$f_prefix$nl ;; esac
	done
	[ $# != 0 ] || return 0
	# end
	printf '%s\n' "$@" >>"$scratch/staged" && sync "$scratch/staged" "$scratch" "$ledger/tmp"
}

# make_folders MODE OWNER DIR... gives MODE and OWNER to the folders that it had to make.
# Without a MODE, they are as open as a default ACL or the usual umask leaves them.
make_folders() {
	f_mode=$1 f_owner=$2
	shift 2
	for f_dir; do
		shift
		[ -d "$f_dir" ] || set -- "$@" "$f_dir"
	done
	[ $# != 0 ] || return 0
	(umask 022 && LC_ALL=C mkdir -p ${f_mode:+-m "$f_mode"} "$@") || return
	[ -z "$f_owner" ] || chown -h "$f_owner" "$@" || {
		# Left there, they would keep the wrong owner once that is fixed.
		find "$@" -depth -type d -exec rmdir {} + 2>/dev/null
		return 1
	}
}

# make_parent MODE DIR OWNER... makes a folder that is missing. If the one above it
# belongs to one of the OWNERs, so does this one.
make_parent() {
	[ ! -d "$2" ] || return 0
	f_mode=$1 f_parent=$2
	shift 2
	f_above=$(stat -L -c ':%u:%U:' "${f_parent%/*}/") || return
	for f_heir; do
		case $f_above in
		*":${f_heir%%:*}:"*)
			make_folders "$f_mode" "$f_heir" "$f_parent"
			return
			;;
		esac
	done
	make_folders "$f_mode" '' "$f_parent"
}

# make_private DIR... makes folders that only this account can enter. A default ACL
# overrules the umask. Otherwise chmod is left out: it can cost a folder its setgid.
make_private() {
	LC_ALL=C mkdir "$@" || return
	f_modes=$(stat -c %a "$@") || return
	for f_mode in $f_modes; do
		case $f_mode in
		*700) ;;
		*)
			chmod u+rwx,go-rwx "$@"
			return
			;;
		esac
	done
}

# inherit DIR DEST... starts files in DIR with the ACL, label and extended attributes
# of those that they replace, if cp can. It comes before their contents, so that no
# cp can harm those, and so that writing them drops a capability, as it should.
inherit() {
	f_dir=$1
	shift
	for f_dest; do
		shift
		[ ! -f "$f_dest" ] || [ -L "$f_dest" ] || set -- "$@" "$f_dest"
	done
	[ $# != 0 ] || return 0
	cp --attributes-only --preserve=all --no-preserve=ownership,timestamps,links "$@" "$f_dir/" 2>/dev/null && return
	f_dest=$(find_acl "${f_dir%new}acl" "$@" 2>/dev/null)
	[ -z "$f_dest" ] && return
	printf '%s has an ACL, which only GNU cp can keep: install coreutils, or remove the ACL with setfacl -b\n' "${1%/*}/$f_dest"
	return 1
}

# find_acl DIR FILE... names a file that has an ACL. BusyBox cannot read one, but root can try
# whether any account or group has less or more access than the mode says. It tries hard links
# in DIR, so that the folders above have no say.
find_acl() {
	mkdir -m 711 "$1" || return
	f_dir=$1
	shift
	ln "$@" "$f_dir"
	cd "$f_dir" || return
	for f_dest; do
		shift
		set -- "$@" "./${f_dest##*/}"
	done
	if command -v getfacl >/dev/null; then
		for f_dest; do
			case $(getfacl "$f_dest") in *mask::*) printf %s "${f_dest#./}" && break ;; esac
		done
	elif nsenter -S 65533 -G 65533 true; then
		f_files=$(stat -c '%a %u %g %n' "$@")
		# shellcheck disable=SC2016,SC2013
		for f_id in $(stat -c 65533:%g "$@" | sort -u; sed -n 's/^[^:]*:[^:]*:\([1-9][0-9]*\):.*/\1:65533/p' /etc/passwd; cut -d: -f3 /etc/group | sed 's/^/65533:/'); do
			printf '%s\n' "$f_files" | nsenter -S "${f_id%:*}" -G "${f_id#*:}" sh -c 'while IFS= read -r line; do
				set -- ${line%% ./*}
				name=${line#* ./} may=$((0$1 >> ($2 == ${0%:*} ? 6 : $3 == ${0#*:} ? 3 : 0) & 6)) can=0
				! true <"$name" || can=4
				[ $((0$1 & 022)) = 0 ] && can=$((can | may & 2)) || ! true >>"$name" || can=$((can | 2))
				[ ! -e "$name" ] || [ $can = $may ] || { printf %s "$name"; exit 9; }
			done' "$f_id"
			[ $? != 9 ] || break
		done
	fi
	cd "$OLDPWD" && rm -rf "$f_dir"
}

# create PATH FORMAT begins a file. One that inherit made may be read-only.
create() {
	staged_file=$1
	[ ! -e "$1" ] || [ -w "$1" ] || chmod 600 "$1" || return
	# shellcheck disable=SC2059
	printf "$2" >"$1" || name_cause
}

# append FORMAT adds the bytes that printf makes of it.
append() {
	# shellcheck disable=SC2059
	printf "$1" >>"$staged_file" || name_cause
}

# The shell, and BusyBox head, say only "I/O error".
name_cause() {
	printf '%65536s' '' 2>/dev/null | LC_ALL=C cat >>"$staged_file"
	return 1
}

# receive SIZE takes bytes straight from the connection. It exits if it cannot
# keep them all, since the rest would be read as commands.
receive() {
	[ -z "$stage_failed" ] || {
		staged
		return
	}
	# head copies in small pieces. dd is faster, where it can count bytes.
	if dd status=none iflag=fullblock,count_bytes count=0 </dev/null 2>/dev/null; then
		set -- dd bs=65536 status=none iflag=fullblock,count_bytes "count=$1"
	else
		set -- head -c "$1"
	fi
	{
		reply ready
		LC_ALL=C "$@" 2>&1 >&5 && say received && return
	} 5>>"$staged_file"
	name_cause 2>&1
	close_turn
	say trouble upload
	exit 1
}

# verify LINES checks staged files against their hashes.
verify() {
	busy
	printf %s "$1" | sha256sum -c - >/dev/null
}

# verify_size PATH SIZE
verify_size() {
	f_size=$(wc -c <"$1") || return
	[ "$f_size" -eq "$2" ] || {
		printf '%s did not arrive whole\n' "$1"
		return 1
	}
}

# write_installer TEXT saves what runs in the step's process before its script.
# strict runs a validate, whose text "pgrep -f" would find if it were an argument.
write_installer() {
	printf '%s\n' "strict() { _script=\$1 $strict -c 'eval \"unset _script; \$_script\"'; }" "this_turn=$turn" "$1" >"$scratch/install"
}

staged() {
	if [ -z "$stage_failed" ]; then reply staged; else trouble upload; fi
}
