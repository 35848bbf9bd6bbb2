/* The interactive side of `cganalyze sql`: line editing, history, completion and dot commands. */
#pragma once

#include "analyze/commands/sql/script.h"

/* Reads and runs statements until the user leaves. */
int prompt_run(struct script *script, struct error *err);

/* Runs SQL, or one dot command such as `.schema samples`. */
int prompt_execute(struct script *script, const char *input, struct error *err);
