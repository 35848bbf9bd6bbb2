/* PERF_RECORD_SAMPLE and the sample_id trailer of other records: layouts that an attr decides. */
#pragma once

#include "base/cursor.h"
#include "perfdata/format.h"

/* With a later bit set, nobody can say where the fields are. */
#define KNOWN_SAMPLE_BITS ((1ULL << 25) - 1)

/*
 * Fields that the attr does not ask for are zero, but the period is then the attr's. Pointers lead
 * into the record, unaligned.
 */
struct sample {
	uint64_t id, ip, time, period, cgroup_id;
	uint32_t pid, tid, cpu;

	const void *chain; /* u64 addresses and context markers, innermost first */
	uint64_t chain_len;

	const void *raw;
	uint32_t raw_size;

	const void *values; /* of PERF_SAMPLE_READ; see sample_value() */
	uint64_t nr_values;

	uint64_t user_abi, user_register_mask;
	const void *user_registers, *user_stack;
	uint64_t user_stack_size; /* the part that holds data */
};

/* `body` is the record after its header. The caller checks it afterwards. */
void sample_parse(const struct perf_event_attr *attr, struct cursor *body, struct sample *sample);

struct sample_value {
	uint64_t value, id;
};

struct sample_value sample_value(const struct perf_event_attr *attr, const struct sample *sample,
				 uint64_t index, bool swap);

/*
 * These look at one field without parsing the rest: in a sample if `type` is PERF_RECORD_SAMPLE,
 * else in the trailer. They give 0 if the field is not there.
 */
uint64_t sample_peek_id(const struct perf_event_attr *attr, uint32_t type, struct cursor body);
uint64_t sample_peek_time(const struct perf_event_attr *attr, uint32_t type, struct cursor body);
uint32_t sample_peek_tid(const struct perf_event_attr *attr, uint32_t type, struct cursor body);

/* 0 without sample_id_all. */
size_t sample_trailer_size(const struct perf_event_attr *attr);
