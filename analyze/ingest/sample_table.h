/* Writes samples as narrow rows, with what they share in _context, and sums them. */
#pragma once

#include "analyze/cgroups/registry.h"
#include "analyze/ingest/events.h"
#include "analyze/ingest/stack_table.h"

/* Who was sampled, and by which event. It is a key, so it has no padding. */
struct sample_owner {
	uint64_t cgroup_id; /* or 0 */
	uint64_t ip_base; /* sample_table_add() fills it in */
	const char *comm, *process; /* lasting, and the same pointer for the same text; or NULL */
	uint32_t pid, tid; /* or UNKNOWN_ID */
	uint32_t event_index;
	uint32_t is_idle;
};

#define UNKNOWN_ID UINT32_MAX

struct sample_row {
	struct sample_owner owner;
	int64_t id;
	struct cell time, cpu;
	uint64_t period;
};

struct sample_table *sample_table_new(struct recording *recording, struct registry *cgroups);
void sample_table_free(struct sample_table *table);

void sample_table_add(struct sample_table *table, struct sample_row *row, struct stack stack);

/* Once the frames have names: writes the sums, and adds each event's to `totals`. */
void sample_table_finish(struct sample_table *table, const struct frames *frames,
			 struct sum *totals);
