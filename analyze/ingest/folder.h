/* The recordings in a folder, above all the files of `cgrec --rotate`. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/vector.h"

struct folder_file {
	char *path; /* as it was listed */
	/* What a hidden file, .NAME.STAMP.part, is called once it is complete; else the same. */
	char *final_path;
	const char *stamp; /* within final_path: cgrec's or perf's. "" if it has none */
	int64_t start_unix_ns; /* from a stamp of cgrec's, else 0 */
	bool is_hidden;
};

typedef VECTOR(struct folder_file) folder_listing;

enum folder_choice { ROTATED_FILES, ALL_RECORDINGS };

/* In time order, as far as the names tell it. */
int folder_list(const char *path, enum folder_choice choice, folder_listing *files,
		struct error *err);
void folder_listing_release(folder_listing *files);

/* Opens it under either name. Fails with errno set. */
int folder_file_open(const struct folder_file *file);

/* False for anything else, and for the directory of one `perf record --threads`. */
bool is_folder_of_recordings(const char *path);
