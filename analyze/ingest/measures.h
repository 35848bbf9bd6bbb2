/* cgrec's notes of what it measured per interval: counts, waits and throttling. */
#pragma once

#include "analyze/cgroups/registry.h"

struct measures *measures_new(struct recording *recording, struct registry *cgroups);
void measures_free(struct measures *measures);

/* Each fails if the note makes no sense; the rows before that point are kept. */
int measures_add_counter(struct measures *measures, const struct note *note, struct error *cause);
int measures_add_counts(struct measures *measures, const struct note *note, struct error *cause);
int measures_add_waits(struct measures *measures, const struct note *note, struct error *cause);
int measures_add_throttling(struct measures *measures, const struct note *note,
			    struct error *cause);
