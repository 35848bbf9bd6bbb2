/*
 * Copies files into perf's build-id cache, a piece at a time. A file appears there whole and
 * checked, or not at all.
 *
 * Containers choose their paths, so executables do not go under those, as perf's own do, but into
 * one folder, whose size the budget limits. perf finds them all the same, through their links.
 */
#pragma once

#include "base/diagnostics.h"
#include "buildid/build_id.h"

struct keeper;

struct keeper *keeper_new(uint64_t budget_bytes, struct diagnostics *diagnostics);

/* Whether an executable is in the cache, or on its way. */
bool keeper_has(const struct keeper *keeper, const struct build_id *id);

/* Takes over `fd`. An id of size 0 becomes the file's stand-in, if it fits the budget. */
void keeper_add(struct keeper *keeper, int fd, struct build_id *id, const char *path);

/* The running kernel's symbols and its vdso, unless they are there. */
void keeper_add_kernel(struct keeper *keeper);

/* Does a few milliseconds' work. False if there was none. */
bool keeper_work(struct keeper *keeper);

/* Measures the folder again before the next copy: someone may have emptied it. */
void keeper_recount(struct keeper *keeper);
