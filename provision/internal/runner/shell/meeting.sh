# shellcheck shell=sh disable=SC2154,SC2034
# Lets one rollout at a time lead. As with turns, each links its record to the next number, and
# the last is alive while its process is. It takes no turn, which would hide a failure.

# find_leader sets m_last, m_alive and, to the last record, h_line.
find_leader() {
	m_last=0 m_alive=0 h_line=''
	for m_name in "$ledger"/rollouts/[1-9]*; do
		m_name=${m_name##*/}
		case $m_name in *[!0-9]*) ;; *) [ "$m_name" -lt "$m_last" ] || m_last=$m_name ;; esac
	done
	[ "$m_last" = 0 ] || ! holder_alive "$ledger/rollouts/$m_last" || m_alive=1
}

show_leader() {
	find_leader
	printf '%s\n' "$h_line"
	reply leader "number=$m_last" alive=$m_alive
}

# lead PATIENCE HOLDER makes this shell the leader, unless another run's is alive, and shows which is.
lead() {
	busy
	inspect $$
	m_self="runner $boot $$ $p_start $2"
	if link_leader 2>&1; then
		holding=1
		start_watchdog "$1"
		show_leader
	else
		reply trouble
	fi
}

# Old records are removed, so a slow rival may link a number that is not the last. Hence the loop.
link_leader() (
	# shellcheck disable=SC2174 # the ledger's own folder is for all to read
	umask 022 && LC_ALL=C mkdir -p -m 700 "$ledger/rollouts" && cd "$ledger/rollouts" && umask 077 || exit
	trap 'rm -f ".$$" $m_old' EXIT
	m_old=
	rm -f ".$$" && printf '%s\n' "$m_self" >".$$" || exit
	while find_leader && [ "$h_line" != "$m_self" ]; do
		[ $m_alive = 0 ] || [ "${h_line##* }" = "${m_self##* }" ] || exit 0
		LC_ALL=C ln ".$$" $((m_last + 1)) || [ -e $((m_last + 1)) ] || exit
	done
	for m_name in [1-9]*; do
		case $m_name in *[!0-9]*) ;; *) [ "$m_name" -ge "$m_last" ] || m_old="$m_old $m_name" ;; esac
	done
)

# step_down NUMBER ends the lead at once. The shell's own end would come a moment later.
step_down() {
	[ ! -e "$ledger/rollouts/$1" ] || true 2>/dev/null >"$ledger/rollouts/$1"
	reply left
}

# list_marks gives the folder of each other ledger in which a rollout has yet to finish.
# shellcheck disable=SC3013 # every sh on Linux has -ef
list_marks() {
	find_others
	while [ -n "$others" ]; do
		m_dir=${others##*"$nl"} others=${others%"$nl"*}
		m_dir=${m_dir#* }
		[ "$m_dir" -ef "$ledger" ] || [ ! -e "$m_dir/rolling" ] || [ "$m_dir/rolling" -ef "$m_dir/ready" ] || printf '%s\n' "$m_dir"
	done
	reply listed
}
