/* From the operands of `load` to the files that it loads. */
#pragma once

#include "analyze/ingest/folder.h"
#include "analyze/query/time_option.h"

struct input_file {
	struct folder_file file;
	bool is_from_folder; /* so that it is skipped if it cannot be read */
	bool is_measured; /* the next two are exact; else the end is no earlier than the true one */
	int64_t start_unix_ns, end_unix_ns;
};

typedef VECTOR(struct input_file) input_list;

/* Adds a file, or the recordings in a folder. */
int inputs_add(input_list *inputs, const char *operand, struct error *err);

/* Keeps the files that reach into the window. Fails if none does. */
int inputs_select(input_list *inputs, const struct time_window *window, struct error *err);

void inputs_release(input_list *inputs);
