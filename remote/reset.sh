# shellcheck shell=sh disable=SC2016,SC2154,SC3044,SC3045
# Undoes what a login has exported that changes the meaning of shell commands,
# for this shell and for all that it starts. Other variables and functions stay.

set +aefuvxC
unset CDPATH GREP_OPTIONS TMOUT

# Has bash drop the functions that hide a built-in or a program.
_unhide='builtin compgen -A function >/dev/null && for _name in $(builtin compgen -A function); do
	{ builtin enable "$_name" || builtin type -P "$_name"; } >/dev/null 2>&1 && builtin unset -f "$_name"
done'

case ${BASH_VERSION-} in
'') unset SHELLOPTS BASHOPTS POSIXLY_CORRECT ;;
*)
	unset -f builtin
	export -n SHELLOPTS BASHOPTS POSIXLY_CORRECT
	# shellcheck disable=SC3040,SC3041
	set +kmEPT +o pipefail +o posix
	builtin shopt -u dotglob extdebug failglob nocaseglob nocasematch nullglob
	eval "$_unhide"
	# shellcheck disable=SC3040
	set -o posix
	;;
esac

# Every bash reads the file in BASH_ENV. greeting.go sets _judge to bashenv.sh. sed does
# not wait for a job that the file starts.
if [ -n "${BASH_ENV-}" ] && command -v bash >/dev/null; then
	_file=$BASH_ENV
	unset BASH_ENV
	eval "$(bash --norc -c "$_judge" bash "$_file" "$_unhide" </dev/null 2>/dev/null | sed '/^#end$/q')"
fi
