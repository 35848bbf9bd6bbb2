/*
 * Finds the names of the containers and pods that cgroup paths mention, and sends a NOTE_WORKLOAD
 * for each, once per file. A cgroup can appear before the files that name it, so a search that
 * fails is repeated at doubling intervals, and once more at the end.
 */
#pragma once

#include "base/diagnostics.h"
#include "record/collect/channel.h"

struct names;

struct names *names_new(int host_fd, struct channel *channel, struct diagnostics *diagnostics);

void names_add_cgroup(struct names *names, const char *path);
/* Makes the searches that are due. */
void names_look_up(struct names *names);
void names_begin_file(struct names *names);
void names_finish(struct names *names);
