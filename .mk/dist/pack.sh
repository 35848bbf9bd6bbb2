#!/bin/sh
# usage: pack.sh PROGRAMS MACHINE STRIP
# Packs what `make install` would put into /usr/local, but with the programs of that folder.
set -eu
version=$(sed -n 's/^#define VERSION "\(.*\)"$/\1/p' record/lib/base/usage.h)
name=cgrec-$version-linux-$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

DESTDIR=$work PREFIX=/usr/local .mk/install.sh install cgrec cganalyze manual >/dev/null
mv "$work/usr/local" "$work/$name"
for program in cgrec cganalyze; do
	"$3" --strip-debug -o "$work/$name/bin/$program" "$1/$program"
done
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$BUILD/$name.tar.gz" "$name"
echo "  DIST $BUILD/$name.tar.gz"
