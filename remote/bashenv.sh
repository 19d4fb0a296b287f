# shellcheck shell=bash disable=SC2016,SC2154
# Is given the value of BASH_ENV and reset.sh's _unhide, and prints the commands that take that variable's
# place. It stays if its file only defines variables and new functions. Of any other, the exports are kept.

_state='$- $SHELLOPTS $BASHOPTS ${CDPATH-} ${TMOUT-} $IFS $PWD $(builtin umask; builtin trap)'
_source=". \"$1\""

# The dot comes first only if the file prints nothing, and the pipe then ends unless a job holds it.
{ eval "$_source"; builtin printf .; } 2>&1 | { read -r -n 1 _first && [ "$_first" = . ] && read -r -n 1 -t 2; _end=$?; [ "$_first$_end" = .1 ]; }
_noisy=$?

eval "_before=\"$_state\"; $_source >/dev/null; _after=\"$_state\""
set +eu
shopt -s extglob
_functions=$(builtin compgen -A function)
eval "$2"
IFS=$'\n' _names=BASH_ENV _quote="'\\''"
if [ "$_noisy$_before$_functions" = "0$_after$(compgen -A function)" ]; then
	BASH_ENV=$1
else
	_names=$(compgen -e -X '@(_*|BASH*|SHELLOPTS|SHLVL|*PWD|CDPATH|TMOUT|IFS|POSIXLY_CORRECT)')
fi
for _name in $_names; do
	_value=${!_name//\'/"$_quote"}
	printf "export %s='%s'\n" "$_name" "$_value"
done
echo '#end'
