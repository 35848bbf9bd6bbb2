/*
 * perf's build-id cache, which cgrec fills and both cganalyze and perf read:
 *
 *	ROOT/usr/bin/server/ID/elf		and maybe debug
 *	ROOT/[kernel.kallsyms]/ID/kallsyms	of any boot of that kernel
 *	ROOT/[vdso]/ID/vdso
 *	ROOT/.build-id/ID[:2]/ID[2:]		a relative link to the entry, the folder called ID
 *
 * Several files can have one id: a program and its stripped copy, or different programs. So cgrec
 * gives each its own entry, and the link leads to the largest:
 *
 *	ROOT/[cgrec]/FINGERPRINT/ID/elf		and maybe debug
 *
 * In the caches of perf before 4.8 the entry is the file itself.
 */
#pragma once

#include "elf/build_id.h"

#define DEBUG_DIR "/usr/lib/debug" /* where distributions put debug files */

#define KEPT_FOLDER "[cgrec]"
#define CACHED_ELF "elf"
#define CACHED_DEBUG "debug"
#define CACHED_KALLSYMS "kallsyms"
#define CACHED_VDSO "vdso"

/* The caller frees these paths. ROOT is $PERF_BUILDID_DIR, else .debug in the user's home. */
char *build_id_cache_root(void);
/* The link to the entry of a known id, or with a `file` (CACHED_*), that file through the link. */
char *build_id_cache_path(const char *root, const struct build_id *id, const char *file);

/* cgrec's entry for one file, from ROOT on. */
char *kept_entry(const struct build_id *id, uint64_t fingerprint);

/* Whether a path is a package manager's, which replaces files but never writes into them. */
bool is_packaged_path(const char *path);
