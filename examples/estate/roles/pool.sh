#!/bin/sh
# Takes a web server out of the balancers' pools, or puts it in. Either may be done twice.
set -eu

case ${1-} in
out) state=maint ;;
in) state=ready ;;
*)
	echo "usage: $0 out|in HOST" >&2
	exit 2
	;;
esac

# A balancer that is not built yet has no pool, and one that has not heard of a new server sends it nothing.
# shellcheck disable=SC2016 # the balancer's shell expands these
echo "set server web/$2 state $state" | sub exec -f balancer.toml --sudo --stdin -- '
	[ -S /run/haproxy.sock ] || exit 0
	answer=$(socat -t 30 - UNIX-CONNECT:/run/haproxy.sock) || exit
	case $answer in "" | "No such server"*) ;; *) echo "$answer" && exit 1 ;; esac'
