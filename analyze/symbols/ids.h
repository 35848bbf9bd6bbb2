/* What a recording says, beside its mappings, about which file is which. */
#pragma once

#include "analyze/symbols/identity.h"
#include "base/map.h"
#include "perfdata/note.h"

/* One file among those mapped from a path. Containers have different ones at the same path. */
struct inode {
	uint32_t major, minor;
	uint64_t number, generation;
};

/* All that the recording says about one path. */
struct path {
	uint64_t revision; /* counts changes, after which its binaries are located again */
	struct build_id listed_id; /* in perf's table */
	bool has_several_ids, has_several_files;
	struct inode first_file;
};

/* From a NOTE_BUILD_ID. */
struct noted_id {
	struct build_id id;
	bool is_contradicted; /* the file was rewritten in place */
};

/* From a NOTE_FILE. */
struct noted_file {
	struct path *path;
	struct build_id id;
	uint64_t fingerprint;
	const char *not_kept; /* why cgrec made no copy, or NULL */
	bool has_twin; /* another file has the same path and id */
};

struct ids {
	bool notes_mappings; /* the recorder says what is behind each mapping, where it can */
	struct map paths; /* of struct path */
	/* The rest is private. */
	struct map by_inode, by_number, by_label, by_contents, mappings, texts;
};

void ids_init(struct ids *ids);
void ids_release(struct ids *ids);

struct path *ids_path(struct ids *ids, const char *text);
const char *ids_path_text(const struct ids *ids, const struct path *path);
/* A file without a build id of its own has been sampled. */
void ids_add_inode(struct path *path, const struct binary_identity *file);
void ids_add_listed(struct ids *ids, const char *text, const struct build_id *id);

int ids_add_build_id_note(struct ids *ids, const struct note *note, struct error *cause);
int ids_add_file_note(struct ids *ids, const struct note *note, struct error *cause);
int ids_add_mappings_note(struct ids *ids, const struct note *note, struct error *cause);

/* These three return NULL if no note says. */
const struct noted_id *ids_of_inode(struct ids *ids, const struct binary_identity *file);
const struct noted_file *ids_file(const struct ids *ids, uint64_t number);
/* By path, build id and fingerprint. Without a fingerprint, the first with the other two. */
const struct noted_file *ids_file_like(struct ids *ids, const struct binary_identity *file);

uint64_t ids_mapping_key(const struct mapping_row *row);
struct noted_mapping *ids_mapping(struct ids *ids, uint64_t key);
