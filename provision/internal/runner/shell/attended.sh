# shellcheck shell=sh disable=SC2154
# What a step needs only if an operator is there. An exported script, which has
# to fit in a cloud's user data, goes without.

# follow LOG passes it on as it grows. A step that is soon over costs no read.
# The log's path holds the step's name, so it is in no program's arguments.
follow() {
	sleeper='' f_sent=0
	trap 'kill -KILL $sleeper; exit' PROF
	while runner_lives; do
		pause_for 0.1
		f_size=$(stat -L -c %s /proc/self/fd/0 <"$1") || continue
		f_piece=$((f_size - f_sent > 1048576 ? 1048576 : f_size - f_sent))
		[ $f_piece -gt 0 ] || continue
		tail -c "+$((f_sent + 1))" <"$1" | head -c $f_piece || exit
		f_sent=$((f_sent + f_piece))
	done
}

# login_changed is true if this turn has written a file that a login reads once.
# Equal times count, since BusyBox compares whole seconds.
login_changed() {
	for c_file in /etc/passwd /etc/group /etc/environment /etc/default/locale /etc/bash.bashrc /etc/bashrc \
		/etc/security/limits.conf /etc/security/limits.d /etc/security/limits.d/* /etc/security/pam_env.conf \
		/etc/security/group.conf "$HOME/.bashrc" "$HOME/.zshenv" "$HOME/.pam_environment" "$HOME/.ssh/environment"; do
		# shellcheck disable=SC3013 # every sh on Linux has -nt
		[ ! -e "$c_file" ] || [ "$scratch/began" -nt "$c_file" ] || [ "$c_file" -nt "$ledger/locks/$step" ] || return 0
	done
	return 1
}

# find_listed_home sets listed_home to the account's, which $HOME need not be.
find_listed_home() {
	case ${USER-} in '' | *[!A-Za-z0-9._@-]*) listed_home= ;; *) eval "listed_home=~$USER" ;; esac
}
find_listed_home

# point_from_new_home is for a step that has given the account another home, in which ~/ would be blank.
point_from_new_home() {
	c_home=$listed_home
	find_listed_home
	[ "$listed_home" = "$c_home" ] || leave_pointer "$listed_home"
}
