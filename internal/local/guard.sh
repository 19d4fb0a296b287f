# shellcheck shell=sh
# Each line of input lists the commands that are running. When the input ends,
# kills those of the last line, with all that they have started.
trap '' HUP INT TERM
doomed=
while read -r line; do doomed=$line; done
[ -n "$doomed" ] || exit 0

# Prints the id, parent and group of every process.
processes() {
	[ -e /proc/self/stat ] || exec ps -A -o pid= -o ppid= -o pgid=
	for file in /proc/[0-9]*/stat; do
		read -r line <"$file" || continue
		# shellcheck disable=SC2086
		set -- ${line##*) }
		echo "${line%% *} $2 $3"
	done
}

# A command's group is not enough: timeout, for one, starts a group of its own.
table=$(processes)
known=
while [ "$known" != "$doomed" ]; do
	known=$doomed
	doomed=$(echo "$table" | {
		while read -r pid parent group; do
			case " $doomed " in
			*" $pid "*) ;;
			*" $parent "* | *" $group "*) doomed="$doomed $pid" ;;
			esac
		done
		echo "$doomed"
	})
done
for pid in $doomed; do kill -KILL "-$pid" || kill -KILL "$pid"; done
