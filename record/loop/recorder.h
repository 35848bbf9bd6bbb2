/*
 * The recording loop, from start to end: intervals, files and signals. It is the only part of cgrec
 * that knows all the others. Add-ons see record/session/session.h alone.
 */
#pragma once

#include "record/session/session.h"

/* Records, and returns the exit status that the workload calls for, or -1. */
int record(const struct options *options, struct error *err);
