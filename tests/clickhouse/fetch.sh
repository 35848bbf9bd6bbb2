#!/bin/sh
# usage: fetch.sh FILE
# Unpacks Debian's clickhouse-server as FILE. Installing the package would also enable and start a
# system server. The libraries that it needs come with clickhouse-client.
set -eu
out=$(realpath -m "$1")

download() {
	version=$(dpkg-query --show --showformat '${Version}' clickhouse-common)
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "clickhouse-server=$version"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
if ! download; then
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
	download
fi
dpkg-deb --extract ./*.deb .
install -D usr/sbin/clickhouse-server "$out"
