#!/bin/sh
# usage: install-provider.sh BINARY VERSION PREFIX
# Terraform and OpenTofu look in share/terraform/plugins of ~/.local, /usr/local and /usr.
set -eu
binary=$1 version=$2 prefix=$3
umask 022

folder=$prefix/share/terraform/plugins/sub.github.io/sub/sub/$version/$(go env GOOS)_$(go env GOARCH)
mkdir -p "$folder"
install -m 755 "$binary" "$folder/terraform-provider-sub_v$version"
