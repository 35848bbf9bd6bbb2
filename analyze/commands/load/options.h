/* The options that `load` and `follow` share. */
#pragma once

#include "analyze/ingest/ingest.h"
#include "base/usage.h"

enum { OPT_LIVE = OPTION_FIRST_KEY, OPT_SYMFS, OPT_KALLSYMS, OPT_INLINE, OPT_AFTER_INGEST };

extern const struct option_row ingest_option_rows[];

/* Fails for -1, the key of a bad option. */
int ingest_options_apply(struct ingest_options *options, int key, struct error *err);

/* Ctrl-C reaches a whole pipeline, but the first is meant for the recorder at its head. */
void outlast_recorder_in_pipeline(void);
