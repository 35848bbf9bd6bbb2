#!/bin/sh
# Packages the programs in BUILD. DEBFULLNAME and DEBEMAIL name the maintainer, as for dch.
set -eu
umask 022

work=$BUILD/deb
root=$work/debian/cgrec
rm -rf "$work"
DESTDIR=$root PREFIX=/usr .mk/install.sh install cgrec cganalyze manual >/dev/null
strip --remove-section=.comment "$root"/usr/bin/*
gzip -9n "$root"/usr/share/man/man1/*

# dpkg-shlibdeps wants to stand in a source package.
printf 'Source: cgrec\n\nPackage: cgrec\nArchitecture: any\n' >"$work/debian/control"
mkdir "$root/DEBIAN"
depends=$(cd "$work" && dpkg-shlibdeps -O debian/cgrec/usr/bin/*)
version=$(sed -n 's/^#define VERSION "\(.*\)"$/\1/p' record/lib/base/usage.h)

# cganalyze opens libdebuginfod only when DEBUGINFOD_URLS is set, so dpkg-shlibdeps misses it.
cat >"$root/DEBIAN/control" <<END
Package: cgrec
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-local build}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Recommends: libdebuginfod1
Suggests: bash-completion, clickhouse-client, sqlite3
Section: devel
Priority: optional
Description: profiler for container hosts
 cgrec records a standard perf.data with cgroup ids and per-cgroup counts.
 cganalyze loads any perf.data into SQLite and reports which container did
 what, also after the container is gone.
END
install -m 755 .mk/deb/postinst.sh "$root/DEBIAN/postinst"
install -m 755 .mk/deb/prerm.sh "$root/DEBIAN/prerm"
(cd "$root" && find usr -type f -exec md5sum {} + | sort -k 2 >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$BUILD"
