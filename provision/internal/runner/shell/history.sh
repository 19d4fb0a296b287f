# shellcheck shell=sh disable=SC2154
# Reads every turn of a ledger, and writes nothing. grep names the file on each
# line, so that nothing in one file can pass for another's.

# list_history gives "tasks" if there are any, the turns' names, and the lines of the locks: the present
# ones, and those that adoptions have replaced.
list_history() {
	(
		cd "$ledger" || exit
		[ ! -e tasks ] || printf 'tasks\n'
		printf '%s\n' turns/*
		LC_ALL=C grep -ar '' /dev/null locks old/*/locks old/*/generation
	) 2>/dev/null
	say listed
}

# show_turns N...
show_turns() {
	(cd "$ledger/turns" && LC_ALL=C grep -a '' /dev/null "$@") 2>/dev/null
	say shown
}

# list_tasks gives NAME/ID for each ledger of a task.
list_tasks() {
	(cd "$ledger/tasks" && printf '%s\n' */*) 2>/dev/null
	if [ -e "$ledger/tasks" ] && [ ! -r "$ledger/tasks/." ]; then say unreadable; else say listed; fi
}

# show_tasks PATH... takes files and folders within those.
show_tasks() {
	(cd "$ledger/tasks" && LC_ALL=C grep -ar '' /dev/null "$@") 2>/dev/null
	say shown
}
