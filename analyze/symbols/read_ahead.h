/*
 * Reading a kallsyms is the largest fixed cost of a load, and its names are needed only at the end.
 * So a thread reads the list that will most likely be chosen, while the samples are taken in.
 */
#pragma once

#include "analyze/symbols/kallsyms.h"

struct read_ahead;

/* NULL if there is no thread to be had, which the other two accept. */
struct read_ahead *read_ahead_start(const char *path);
void read_ahead_free(struct read_ahead *ahead);

/* As kallsyms_read(), for any path. */
struct kallsyms *read_ahead_take(struct read_ahead *ahead, const char *path, struct error *err);
