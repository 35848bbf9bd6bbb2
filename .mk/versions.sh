#!/bin/sh
# usage: versions.sh GROUP...
# Says which tools and libraries are too old for these groups of packages/, or do not run.
set -eu
status=0

complain() {
	echo "$*" >&2
	status=1
}

# usage: library NAME MINIMUM HEADER MACRO...    The macros' values are the parts of its version.
library() {
	name=$1 minimum=$2 header=$3
	shift 3
	found=$(printf '#include <%s>\n%s\n' "$header" "$*" |
		sh -c "${CC:-cc} ${CPPFLAGS:-} ${CFLAGS:-} -E -P - 2>/dev/null" | tail -n 1 |
		tr -d '"' | tr -s ' ' .)
	case $found in
	[0-9]*) at_least "$name" "$minimum" "$found" ;;
	*) complain "$name is too old: version $minimum or later is needed." ;;
	esac
}

at_least() {
	printf '%s\n' "$2" "$3" | sort -C -V ||
		complain "$1 $3 is too old: version $2 or later is needed."
}

check_common() {
	library zstd 1.4 zstd.h ZSTD_VERSION_MAJOR ZSTD_VERSION_MINOR
	library xxHash 0.8 xxhash.h XXH_VERSION_MAJOR XXH_VERSION_MINOR
	library glibc 2.34 features.h __GLIBC__ __GLIBC_MINOR__
}

check_cgrec() {
	library libbpf 0.8 bpf/libbpf.h LIBBPF_MAJOR_VERSION LIBBPF_MINOR_VERSION
	if found=$(echo __clang_major__ | sh -c "${CLANG:-clang} -target bpf -E -P -" 2>/dev/null); then
		at_least clang 14 "$found"
	else
		complain "'${CLANG:-clang}' cannot compile for BPF. Set CLANG to a clang that can."
	fi
	# Ubuntu's is a wrapper that fails unless the running kernel's linux-tools are installed.
	if ! found=$(PATH=$PATH:/usr/sbin:/sbin sh -c "${BPFTOOL:-bpftool} gen help" 2>&1); then
		complain "'${BPFTOOL:-bpftool}' does not run: $(echo "$found" | head -n 1)"
		complain "Set BPFTOOL to one that does, such as /usr/lib/linux-tools/VERSION/bpftool."
	elif ! echo "$found" | grep -q 'gen object'; then
		complain "bpftool is too old: version 5.13 or later is needed."
	fi
}

check_cganalyze() {
	library SQLite 3.39 sqlite3.h SQLITE_VERSION
}

for group; do
	case $group in
	common) check_common ;;
	cgrec) check_cgrec ;;
	cganalyze) check_cganalyze ;;
	esac
done
[ $status = 0 ] || echo "To run on this system without building here, use the tarball that" \
	"'make dist' builds on a newer one. See docs/installing.md." >&2
exit $status
