# shellcheck shell=sh
# try_sudo PROMPT SUDO...: finds out whether sudo would ask for a password, where
# PAM counts failures. A question that is left unanswered counts as one, unless
# sudo is killed as it asks. sudo -n would not ask, but it also skips the modules
# that need no password, such as pam_ssh_agent_auth.
#
# It prints what sudo did and has its status. After a PROMPT it waits for the end of its input.
try_sudo() {
	grep -qs '^[^#]*pam_faillock' /etc/pam.d/*
	[ $? != 1 ] || return 0
	prompt=$1
	shift
	{
		{
			sh -c 'echo $$; exec "$@"' sh "$@" -p "$prompt
" sh -c : 2>&1
			printf '\n%s\n' "$? $prompt ended"
		} 2>/dev/null | {
			read -r pid
			while read -r line; do
				case $line in
				*" $prompt ended") exit "${line%% *}" ;;
				*"$prompt"*)
					kill -9 "$pid"
					echo "$prompt" >&2
					read -r _ <&3
					exit 1
					;;
				?*) printf '%s\n' "$line" >&2 ;;
				esac
			done
		}
	} 3<&0
}
