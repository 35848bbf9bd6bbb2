#!/bin/sh
# usage: packages.sh check|install GROUP...
# Names, or installs, the Debian packages that are missing from the lists in packages/.
# A line of a list is a package and a probe for it, so that a check works on any distribution:
# command:NAME, header:FILE, python:MODULE or file:GLOB. A second probe is an alternative.
set -eu
PATH=$PATH:/usr/sbin:/sbin
: "${CC:=cc}" "${CLANG:=clang}" "${BPFTOOL:=bpftool}"

present() {
	what=${1#*:}
	case $1 in
	command:cc) command -v "${CC%% *}" ;;
	command:clang) command -v "${CLANG%% *}" ;;
	command:bpftool) command -v "${BPFTOOL%% *}" ;;
	command:*) command -v "$what" ;;
	header:*) echo "#if !__has_include(<$what>)
#error
#endif" | sh -c "$CC ${CPPFLAGS:-} ${CFLAGS:-} -E -" ;;
	python:*) "${PYTHON:-/usr/bin/python3}" -c "import $what" ;;
	file:*) sh -c "ls -d $what" ;;
	*) false ;;
	esac >/dev/null 2>&1
}

action=$1
shift
missing=
for group; do
	while read -r package probe other_probe; do
		case $package in '' | '#'*) continue ;; esac
		present "$probe" || present "$other_probe" || missing="$missing $package"
	done <"$(dirname "$0")/packages/$group"
done
[ -n "$missing" ] || exit 0

if [ "$action" = check ]; then
	echo "Missing packages. On Debian, 'make deps' installs them, or:" >&2
	echo "  sudo apt-get install$missing" >&2
	exit 1
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing:$missing" >&2
$sudo apt-get update -qq
# shellcheck disable=SC2086 # one word a package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
