/* The stages of one load, wired together, and the routing of records to them. */
#pragma once

#include "analyze/ingest/counts.h"
#include "analyze/ingest/measures.h"
#include "analyze/ingest/order.h"
#include "analyze/ingest/samples.h"
#include "perfdata/reader.h"

/* The kernel reports one loss twice: in the ring, and to the recorder when that asks at the end. */
struct losses {
	int64_t in_rings, at_close, in_hardware;
};

struct stages {
	struct recording *recording;
	struct metadata *metadata;
	struct reader *reader;
	struct order *order;

	struct symbol_files *files; /* the loader's */
	struct symbols *symbols;
	struct runtime_code *runtimes;
	struct tracepoints *tracepoints;
	struct registry *cgroups;
	struct tasks tasks;
	struct code_map code;
	struct frames *frames;
	struct frame_rows *frame_rows;
	struct stack_rows *stack_rows;
	struct stack_table *stacks;
	struct sample_table *table;
	struct sample_queue *queue;
	struct chains *chains;
	struct trace_samples *traces;
	struct samples *samples;
	struct sleeps *sleeps;
	struct counts *counts;
	struct measures *measures;
	struct segment segment;
	struct losses losses;

	char *kcore_dir;
	uint64_t last_record_ns;
	uint64_t settled_ns; /* of the last NOTE_SETTLED */
};

/* Before a sample or an interval of this time: begins another segment if this one is full. */
void stages_make_room(struct stages *stages, uint64_t clock_ns);

/* Gives the store all that was routed so far. The last call also sums the segment. */
int stages_store(struct stages *stages, bool is_last, struct error *err);

/* In route_records.c: a record of the kernel's, in time order. Takes struct stages. */
void route_record(void *stages, struct record *record);

/* In route_notes.c: a note of cgrec's, in file order. */
void route_note(struct stages *stages, struct record *record);
