/*
 * The space in ROOT/[cgrec]. One owner may take half of the budget. To make room, the least
 * recently used files go, unless a recording that still exists needs them. A link to a file that
 * the host still has takes no space.
 */
#pragma once

#include "record/collect/needs.h"

/* `root` outlives the result. */
struct room *room_new(const char *root, uint64_t budget_bytes);
void room_begin_file(struct room *room, const struct recording_place *place);

/* The current recording needs the files that are kept under this fingerprint. */
void room_use(struct room *room, uint64_t fingerprint);

/* `owner` is any number but 0. A failure has the code EDQUOT. */
int room_take(struct room *room, uint64_t owner, uint64_t fingerprint, uint64_t bytes,
	      struct error *err);
void room_give_back(struct room *room, uint64_t fingerprint, uint64_t bytes);

#define PARTIAL_PREFIX ".partial-"
