/* Finds out how a recording is packed, and opens its streams of records. */
#pragma once

#include "perfdata/file_header.h"
#include "perfdata/source.h"

struct part {
	char *name; /* within a directory, else NULL */
	struct input *input;
	struct stream *stream; /* NULL once it has ended */
	struct record waiting; /* read, but ahead of the other parts; none if its time is 0 */
	bool ends_here;
};

struct container {
	bool is_pipe; /* the format, wherever the bytes come from */
	struct file_layout layout;
	VECTOR(struct part) parts; /* the file with the header comes first */
	struct inflation inflation;
	uint64_t size; /* of all parts, or 0 if they are no files */
};

int container_open(struct container *container, const struct source *source,
		   struct metadata *metadata, struct error *err);
void container_release(struct container *container);
