# shellcheck shell=sh disable=SC2154,SC2016
# Has bash say where a step failed.

# watch_errors OPTION is called in a step's own process, if bash is to run it. Through
# BASH_ENV it sets a trap that leaves the place beside the log. The command is
# as it was written, so it holds no secret. A login's own BASH_ENV is left alone.
# Unless the script is about to end, the trap runs no command, and so $_ stays.
watch_errors() {
	[ -z "${BASH_ENV-}" ] || return 0
	printf '%s\n' "unset BASH_ENV _sub_errors; set $1E" \
		'trap '\''case $BASH_SUBSHELL:$-:${BASH_SOURCE-} in 0:*e*:"$0") _sub_at="$LINENO $? ${#PIPESTATUS[@]}"; builtin trap "" XFSZ; builtin printf "failed at %s\n%s" "$_sub_at" "$BASH_COMMAND" >|"${0%/scripts/*}/logs/'"$step"'.why" || :;; esac 2>/dev/null'\'' ERR' \
		>"$scratch/errors" || return 0
	export BASH_ENV='$_sub_errors' _sub_errors="$scratch/errors"
} 2>/dev/null

watch_default_shell() {
	case $strict in */bash\ *) watch_errors "$1" ;; esac
}
