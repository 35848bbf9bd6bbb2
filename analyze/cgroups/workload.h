/* Which unit, container and pod a cgroup belongs to, and what people call it. */
#pragma once

#include "base/memory.h"
#include "perfdata/note.h"

/* The names that cgrec saved from the runtimes' files. An empty book is fine. */
struct name_book;

struct name_book *name_book_new(void);
void name_book_free(struct name_book *book);
DEFINE_AUTO(struct name_book *, name_book_free)
void name_book_add(struct name_book *book, const struct note *workload_note);

/* The columns of `cgroups` of the same names, NULL where unknown. */
struct workload {
	char *label; /* NULL if the path is the best name there is */
	char *systemd_unit;
	char *container_id, *container, *container_label;
	char *pod_uid, *pod, *namespace, *pod_label;
};

struct workload workload_of(const struct name_book *book, const char *cgroup_path);
void workload_release(struct workload *workload);
