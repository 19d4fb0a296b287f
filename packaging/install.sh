#!/bin/sh
# usage: install.sh BINARY PREFIX [NATIVE]
# Installs sub with its man pages and completions. NATIVE is a sub that runs on
# this machine, to write those, if BINARY is for another.
set -eu
binary=$1 prefix=$2 native=${3:-$1}
umask 022

mkdir -p "$prefix/bin"
install -m 755 "$binary" "$prefix/bin/sub"
"$native" man "$prefix/share/man/man1"

completion() {
	mkdir -p "$prefix/share/${2%/*}"
	"$native" completion "$1" >"$prefix/share/$2"
}
completion bash bash-completion/completions/sub
completion fish fish/vendor_completions.d/sub.fish
completion zsh zsh/site-functions/_sub
