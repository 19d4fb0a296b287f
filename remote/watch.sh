# shellcheck shell=sh
# Reports the failures that a script would hide. watch.go adds the calls, and joins
# these lines into the script's first. They leave $? as it was.

# _sub_ran follows a command.
_sub_ran() { set -- "$?"; case $1 in 126 | 127) _sub_say "failed $1" >&2 ;; esac; return "$1"; };

# _sub_member HARMLESS_STATUS comes before a member of a pipeline. A trap also runs under -e.
# shellcheck disable=SC2064
_sub_member() { set -- "$?" "$1"; trap "_sub_ended \"\$?\" $2" EXIT; return "$1"; };

# 141 is a writer whose reader had seen enough.
_sub_ended() { case $1 in 0 | 141 | "$2") ;; *) _sub_say "failed $1" >&2 ;; esac; };
