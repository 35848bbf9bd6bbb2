/* Writes samples as narrow rows, with what they share in _context, and sums them. */
#pragma once

#include "analyze/cgroups/registry.h"
#include "analyze/ingest/events.h"
#include "analyze/ingest/segment.h"
#include "analyze/ingest/stack_table.h"

/* Who was sampled, and by which event. It is a key, so it has no padding. */
struct sample_owner {
	uint64_t cgroup_id; /* or 0 */
	uint64_t ip_base; /* sample_table_add() fills it in */
	const char *comm, *process; /* lasting, and the same pointer for the same text; or NULL */
	uint32_t pid, tid; /* or UNKNOWN_ID */
	uint32_t life; /* of the thread, or NO_LIFE */
	uint32_t event_index : 31, is_idle : 1;
};

#define UNKNOWN_ID UINT32_MAX

struct sample_row {
	struct sample_owner owner;
	int64_t id;
	struct cell time, cpu;
	uint64_t period;
};

/* `segment` is the one that samples are being added to, whichever that is. */
struct sample_table *sample_table_new(struct recording *recording, struct segment *segment,
				      struct registry *cgroups, struct tasks *tasks,
				      struct stack_rows *stacks);
void sample_table_free(struct sample_table *table);

void sample_table_add(struct sample_table *table, struct sample_row *row, struct stack stack);

/* Whether every sample that has an id was added. Some may wait for the rest of their stack. */
bool sample_table_is_whole(const struct sample_table *table);

/* Writes what the samples so far refer to: contexts, stacks and frames. */
void sample_table_catch_up(struct sample_table *table);

/* The same, and the segment's sums. The table must be whole. */
void sample_table_end_segment(struct sample_table *table);

/* By event index. */
const sum_vector *sample_table_totals(const struct sample_table *table);
