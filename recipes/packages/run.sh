#!/bin/sh
# Installs and removes packages. As a probe, it only says what it would do.
# It never removes a package that is not listed.
# shellcheck disable=SC2154,SC2086 # sub sets the params, and no name holds a space or a glob
set -eu
PATH=$PATH:/usr/sbin:/sbin

fail() { printf '%s\n' "$*" >&2; exit 1; }

# apt_has NAME VERSION. A package that was removed may still have a status, and one that is held has another wish.
apt_has() {
	dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$1" 2>/dev/null | grep -qE "^installed " || { [ -z "$2" ] && apt_provides "$1"; return; }
	[ -z "$2" ] || dpkg-query -W -f '${Version}\n' "$1" | grep -qxF "$2"
}

# apt_provides NAME: the name is only virtual, and a package that provides it is installed.
apt_provides() {
	dpkg-query -W -f '${db:Status-Status}, ${Provides},\n' | grep '^installed,' | grep -qF -e ", $1," -e ", $1 (" &&
		[ -z "$(apt-cache -o APT::Cmd::Pattern-Only=true madison "$1" 2>/dev/null)" ]
}

apt_lacks() {
	! apt_provides "$1" || fail "$1 is only a virtual name; remove the package that provides it"
	! dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qvxE 'not-installed|config-files'
}

apt_change() {
	export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
	waited=0
	# This one does not wait for its lock by itself.
	while [ -n "$to_install" ] && ! said=$(LC_ALL=C apt-get -q update 2>&1); do
		case $said in *"Could not get lock"*) [ $((waited += 2)) -le 600 ] || fail "$said" ;; *) fail "$said" ;; esac
		sleep 2
	done
	set -- -y -q -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Get::AutomaticRemove=false
	[ -z "${recommends-}" ] || set -- "$@" -o "APT::Install-Recommends=$recommends"
	for package in $to_install; do
		name=${package%%[=:]*} # apt would take a name that it does not know for a pattern
		apt-cache --all-names pkgnames "$name" | grep -qxF "$name" || fail "no package is called $name"
		case $package in *=*) set -- "$@" --allow-downgrades ;; esac
	done
	[ -n "$to_remove" ] || set -- "$@" --no-remove
	for package in $to_remove; do set -- "$@" "$package-"; done
	for name in $(apt-get --simulate install "$@" --remove $to_install 2>/dev/null | sed -n 's/^Remv \([^ :]*\).*/\1/p'); do
		case "$to_remove " in *" $name "* | *" $name:"*) ;; *) others="${others-} $name" ;; esac
	done
	[ -z "${others-}" ] || fail "this would also remove${others}; if that is meant, add them to remove"
	apt-get install "$@" $to_install
}

# A provider counts, as curl-minimal does for curl.
dnf_has() { if [ -n "$2" ]; then rpm -q --quiet "$1-$2"; else rpm -q --quiet "$1" || rpm -q --quiet --whatprovides "$1"; fi; }

dnf_lacks() { ! rpm -q --quiet "$1"; }

# dnf waits for its lock, and erases nothing to make room.
dnf_change() {
	to_install=$(printf %s "$to_install" | tr '=' -)
	for package in $to_install; do
		[ -n "$(dnf -qy repoquery "$package")$(dnf -qy repoquery --whatprovides "$package")" ] || fail "no package is called $package"
	done
	if [ -n "$to_remove" ]; then
		rpm --erase --test $to_remove || fail "this would also remove those that need them; if that is meant, add them to remove"
		dnf -y --setopt=clean_requirements_on_remove=False remove $to_remove
	fi
	[ -z "$to_install" ] || dnf -y ${recommends:+--setopt=install_weak_deps=$recommends} install $to_install
}

if [ -s /var/lib/dpkg/status ] && command -v apt-get >/dev/null; then
	tool=apt
elif command -v dnf >/dev/null; then
	tool=dnf
else
	fail "this host has neither apt nor dnf"
fi

to_install='' to_remove='' others=''
[ -n "${install_words+given}${remove_words+given}" ] || fail "give install or remove, in the step's with or as a var"
eval "set -- ${remove_words-}"
unwanted=" $* "
for name; do "${tool}_lacks" "$name" || to_remove="$to_remove $name"; done
eval "set -- ${install_words-}"
for package; do
	name=${package%%=*}
	case $unwanted in *" $name "*) fail "$name is both in install and in remove" ;; esac
	version=${package#"$name"}
	"${tool}_has" "$name" "${version#=}" || to_install="$to_install $package"
done

[ -n "$to_install$to_remove" ] || exit 0
[ -z "$to_remove" ] || printf 'remove %s\n' $to_remove
[ -z "$to_install" ] || printf 'install %s\n' $to_install
[ -z "$SUB_PROBE" ] || exit 1
[ "$(id -u)" = 0 ] || fail "packages need root: add sudo = true to [provision]"
"${tool}_change"
