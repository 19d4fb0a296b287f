# shellcheck shell=sh disable=SC2034
# Reads a ledger, and writes nothing. Forks are what a run costs, so everything
# that a built-in can do is done by one.

# open_ledger DIR
open_ledger() {
	state_dir=$1
	case $1 in
	\~/*) ledger=${HOME:?}/${1#??} ;;
	*) ledger=$1 ;;
	esac
	main_ledger=$ledger
	case ${ledger%/*} in */layers) main_ledger=${ledger%/layers/*} ;; esac
	# if attended
	tasks='' records=$ledger/files
	# end
	kernel_boot=
	read -r kernel_boot 2>/dev/null </proc/sys/kernel/random/boot_id
	# Process 1 is part of the boot id, so that a restarted container counts.
	inspect 1
	boot=$kernel_boot-${p_start:-0}
}

# if attended
# open_task NAME ID GENERATION goes on to a task's ledger, within the one that is open. Its ids share their records of files.
open_task() {
	tasks=$ledger/tasks task_generation=$3
	ledger=$tasks/$1/$2 records=$tasks/$1/.files
}

# find_layer_task sets layer_task to the line and the folder of another layer's mark, if a task has left one.
# shellcheck disable=SC3013 # every sh on Linux has -ef
find_layer_task() {
	layer_task=
	for v_name in "$main_ledger/rolling" "$main_ledger"/layers/*/rolling; do
		if [ ! -r "$v_name" ] || [ "$v_name" -ef "$ledger/rolling" ] || [ "$v_name" -ef "${v_name%/*}/ready" ]; then continue; fi
		{ read -r _ && read -r v_line; } 2>/dev/null <"$v_name" && layer_task=$v_line$nl${v_name%/*}
	done
}
# end

# inspect PID sets p_pid, p_state, p_parent and p_start.
inspect() {
	p_start=
	IFS= read -r p_line 2>/dev/null <"/proc/$1/stat" || return 1
	p_pid=${p_line%% *}
	# The name may hold spaces and brackets; the last ") " ends it. Dash is slow to find a last one.
	p_rest=${p_line#*) }
	case $p_rest in *\)*) p_rest=${p_line##*) } ;; esac
	# shellcheck disable=SC2086
	set -- $p_rest
	p_state=${1-} p_parent=${2-} p_start=${20-}
}

# this_boot BOOT is lockfile's SameBoot.
this_boot() {
	case $1 in
	"$boot" | "$kernel_boot-0") ;;
	"$kernel_boot"-*) [ "$boot" = "$kernel_boot-0" ] ;;
	*) return 1 ;;
	esac
}

# alive BOOT PID START is true unless the process is certainly gone.
alive() {
	this_boot "$1" || return 1
	if inspect "$2"; then
		[ "$p_state" != Z ] && [ "${p_start:-$3}" = "$3" ]
	elif [ -e /proc/1 ]; then
		[ -e "/proc/$2" ]
	else
		# hidepid hides other accounts' processes, but not from kill.
		case $(LC_ALL=C && kill -0 "$2" 2>&1) in
		*ermitted*) ;;
		*) return 1 ;;
		esac
	fi
}

# holder_alive FILE looks at the process in the first line of a turn or a mark.
holder_alive() {
	h_line=
	IFS= read -r h_line 2>/dev/null <"$1"
	set -f
	# shellcheck disable=SC2086
	set -- $h_line
	set +f
	h_boot=${2-} h_pid=${3-}
	alive "$h_boot" "$h_pid" "${4-}"
}

# step_alive LINES looks at the last step process that a turn's lines name.
step_alive() {
	case $1 in
	*"${nl}pid "*) s_line=${1##*"${nl}pid "} ;;
	*) return 1 ;;
	esac
	s_line=${s_line%%"$nl"*}
	s_pid=${s_line%% *}
	alive "$h_boot" "$s_pid" "${s_line#* }"
}

nl='
'

# read_turn [glance] sets last, turn_lines and turn_alive. A glance saves a fork:
# if the runner is gone, it reads no more, and leaves turn_alive "unread".
read_turn() {
	last=0 turn_lines='' turn_alive=0
	# if attended
	if [ -e "$ledger/turns/1000" ]; then
		# So many are quicker in a pipeline than in the shell's own loop.
		# shellcheck disable=SC2010
		last=$(LC_ALL=C ls "$ledger/turns" | LC_ALL=C grep -x '[1-9][0-9]*' | LC_ALL=C sort -n | tail -n 1)
		[ "${last:-0}" -ge 1000 ] || last=0 unreadable=turns
	fi
	# end
	[ "$last" != 0 ] || for t_name in "$ledger"/turns/[1-9]*; do
		t_name=${t_name##*/}
		case $t_name in
		*[!0-9]*) ;;
		*) [ "$t_name" -lt "$last" ] || last=$t_name ;;
		esac
	done
	[ "$last" != 0 ] || return 0
	# The runner first, then its lines: once it is gone, they name every step
	# that it will ever have started.
	! holder_alive "$ledger/turns/$last" || turn_alive=1
	# if attended
	if [ "$turn_alive${1-}" = 0glance ]; then
		turn_lines=$h_line turn_alive=unread
		return
	fi
	# end
	turn_lines=$h_line$nl$(tail -n 16 "$ledger/turns/$last" 2>/dev/null) || unreadable=turns/$last
	case $turn_lines in
	*"${nl}closed" | *"${nl}closed$nl"*) turn_alive=0 ;;
	*) [ $turn_alive = 1 ] || ! step_alive "$turn_lines" || turn_alive=1 ;;
	esac
}

# A folder that cannot be listed looks empty, and so would read as blank.
check_access() {
	unreadable=
	a_path=$ledger
	while [ ! -e "$a_path" ] && [ ! -L "$a_path" ] && [ -n "${a_path%/*}" ]; do
		a_path=${a_path%/*}
	done
	if [ -L "$a_path" ] && [ ! -e "$a_path" ] || { [ -d "$a_path" ] && [ ! -x "$a_path" ]; }; then
		unreadable=.
	elif [ -e "$ledger" ] && [ ! -d "$ledger" ]; then
		unreadable=.
	fi
	for a_path in turns locks format generation rolling; do
		# Twice, since a turn may add or remove it between two tests.
		! denied $a_path || ! denied $a_path || unreadable=$a_path
	done
}

# denied NAME is true of a part of the ledger that exists and cannot be read.
denied() {
	[ -e "$ledger/$1" ] || [ -L "$ledger/$1" ] || return 1
	case $1 in
	turns | locks) [ ! -r "$ledger/$1/." ] ;;
	*) [ ! -r "$ledger/$1" ] ;;
	esac
}

# find_others lists the generation and the folder of each ledger that an edit of state_dir,
# layer or sudo, or a new home, may have left behind. Some may be gone, or be listed twice.
find_others() {
	others=
	o_account=${SUDO_USER:-${DOAS_USER:-root}} o_home=
	case $o_account in *[!A-Za-z0-9._@-]*) ;; *) eval "o_home=~$o_account" ;; esac
	set -- "${HOME-}" "$o_home" "/home/${USER-}" "/home/$o_account"
	# To walk the homes may wake an automounter, so only where the login's account matters.
	case $state_dir in \~/*) set -- "$@" /home/* ;; esac
	for o_home; do
		add_ledgers "$o_home/.sub"
		case $state_dir in \~/*) add_ledgers "$o_home${main_ledger#"$HOME"}" ;; esac
		add_pointers "$o_home/.sub.ledgers"
	done
	add_ledgers "$main_ledger" /var/lib/*
	add_pointers /var/lib/sub.ledgers
} 2>/dev/null

# add_ledgers DIR... adds those in the folders, and their layers.
add_ledgers() {
	for o_main; do
		for o_dir in "$o_main" "$o_main"/layers/*; do
			[ ! -f "$o_dir/generation" ] || ! read -r o_name <"$o_dir/generation" || others="$others$nl$o_name $o_dir"
		done
	done
}

add_pointers() {
	[ ! -f "$1" ] || while IFS= read -r o_line; do
		others=$others$nl$o_line
		add_ledgers "${o_line#* }"
	done <"$1"
}

# survey [glance] reports the ledger: the last turn before the locks, and after
# them whether another has begun, in which case the locks may be torn.
survey() {
	check_access
	read_turn "$@"
	mark_alive=0 has_locks=0 litter=0 overtaken=0
	[ ! -e "$ledger/rolling" ] || ! holder_alive "$ledger/rolling" || mark_alive=1
	[ ! -d "$ledger/locks" ] || has_locks=1
	for v_name in "$ledger"/tmp/runner.*.*.*/staged; do
		[ ! -e "$v_name" ] || litter=1
	done
	others=
	set --
	v_locks=0
	if cd "$ledger" 2>/dev/null; then
		set -- locks/*
		[ -e "$1" ] || [ -L "$1" ] || shift
		v_locks=$#
		for v_name in rolling generation format; do
			[ ! -e $v_name ] || set -- $v_name "$@"
		done
		[ "$turn_alive" != unread ] || set -- "turns/$last" "$@"
	fi
	[ $v_locks != 0 ] || find_others
	find_layer_task
	v_name=${tasks%/*}
	printf '%s\n' "$turn_lines" "==> <==" "$@" "==> <==$nl${v_name:-$ledger}$others$nl==> <==$nl$layer_task"
	say names
	[ $# = 0 ] || tail -n 64 /dev/null "$@" 2>/dev/null
	[ ! -e "$ledger/turns/$((last + 1))" ] || overtaken=1
	cd "${HOME:-/}" 2>/dev/null || cd / || :
	say surveyed "boot=${kernel_boot:+$boot}" "last=$last" turn=$turn_alive mark=$mark_alive locks=$has_locks \
		litter=$litter overtaken=$overtaken "unreadable=$unreadable"
}
