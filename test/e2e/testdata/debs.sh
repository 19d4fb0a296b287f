#!/bin/sh
# Makes a few packages on a throwaway host, and makes them all that apt knows.
set -eu
mkdir /srv/repo && cd /srv/repo

# build NAME VERSION [FIELD]
build() {
	mkdir -p "$1/DEBIAN" "$1/etc"
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: <root@example.org>\nDescription: a test\n%s\n' "$1" "$2" "${3-}" | grep . >"$1/DEBIAN/control"
	echo setting >"$1/etc/$1.conf"
	echo "/etc/$1.conf" >"$1/DEBIAN/conffiles"
	# shellcheck disable=SC2016 # the package's own script expands them
	printf '#!/bin/sh\necho "$DEBIAN_FRONTEND $NEEDRESTART_SUSPEND" >/srv/%s.env\n' "$1" >"$1/DEBIAN/postinst"
	chmod +x "$1/DEBIAN/postinst"
	dpkg-deb --build "$1" "$1-$2.deb"
	printf '%s\nFilename: ./%s\nSize: %s\nSHA256: %s\n\n' "$(cat "$1/DEBIAN/control")" "$1-$2.deb" "$(wc -c <"$1-$2.deb")" "$(sha256sum <"$1-$2.deb" | cut -c1-64)" >>Packages
}

build t-lib 1.0-1
build t-lib 2.0-1
build t-app 1.0-1 'Depends: t-lib'
build t-rival 1.0-1 'Conflicts: t-app'
build t-provider 1.0-1 'Provides: t-virtual, t-real
Recommends: t-extra'
build t-extra 1.0-1
build t-real 1.0-1
echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list

# It holds one of apt's locks for a while.
cat >/srv/hold.pl <<'PERL'
use Fcntl;
sub note { open(my $file, ">", "/srv/held"); print $file @_ }
open(my $lock, ">>", $ARGV[0]);
my $whole = pack("s s x4 q q i x4", F_WRLCK, 0, 0, 0, 0);
fcntl($lock, F_SETLK, $whole) or die;
note("held"); sleep 5; note("released");
PERL
