#include "perfdata/sample.h"

#include <sys/param.h>

/* The kernel's names for these are newer than the oldest headers we build with. */
enum { FORMAT_LOST = 1 << 4, BRANCH_HW_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };

enum {
	WORD = sizeof(uint64_t),
	FORMAT_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	BEFORE_TID = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
	BEFORE_TIME = BEFORE_TID | PERF_SAMPLE_TID,
	BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
	TRAILER_FROM_ID =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
	TRAILER_FROM_TIME = PERF_SAMPLE_TIME | TRAILER_FROM_ID,
	TRAILER = PERF_SAMPLE_TID | TRAILER_FROM_TIME,
};

/* The size of one word per bit. Few are set, and baseline x86-64 has no popcount instruction. */
static size_t words(uint64_t bits)
{
	size_t size = 0;

	for (; bits; bits &= bits - 1)
		size += WORD;
	return size;
}

static size_t value_size(uint64_t format)
{
	uint64_t own_times = format & PERF_FORMAT_GROUP ? 0 : FORMAT_TIMES;

	return WORD + words(format & (own_times | PERF_FORMAT_ID | FORMAT_LOST));
}

static void parse_values(uint64_t format, struct cursor *body, struct sample *sample)
{
	sample->nr_values = 1;
	if (format & PERF_FORMAT_GROUP) {
		sample->nr_values = cursor_u64(body, "the group's size");
		cursor_bytes(body, words(format & FORMAT_TIMES), "the group's times");
	}
	sample->values =
		cursor_array(body, sample->nr_values, value_size(format), "counter values");
}

struct sample_value sample_value(const struct perf_event_attr *attr, const struct sample *sample,
				 uint64_t index, bool swap)
{
	uint64_t format = attr->read_format;
	size_t size = value_size(format);
	struct cursor entry = cursor_over((const char *)sample->values + index * size, size, swap);
	struct sample_value value = { .value = cursor_u64(&entry, "a value"), .id = sample->id };

	if (!(format & PERF_FORMAT_GROUP))
		cursor_bytes(&entry, words(format & FORMAT_TIMES), "its times");
	if (format & PERF_FORMAT_ID)
		value.id = cursor_u64(&entry, "its id");
	return value;
}

static void parse_user_stack(struct cursor *body, struct sample *sample)
{
	uint64_t size = cursor_u64(body, "the user stack's size");

	sample->user_stack = cursor_bytes(body, size, "the user stack");

	uint64_t filled = size ? cursor_u64(body, "the user stack's filled size") : 0;

	sample->user_stack_size = MIN(filled, size);
}

static void parse_after_branches(const struct perf_event_attr *attr, struct cursor *body,
				 struct sample *sample)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_REGS_USER) {
		sample->user_register_mask = attr->sample_regs_user;
		sample->user_abi = cursor_u64(body, "the user registers' ABI");
		sample->user_registers =
			cursor_bytes(body, sample->user_abi ? words(attr->sample_regs_user) : 0,
				     "user registers");
	}
	if (type & PERF_SAMPLE_STACK_USER)
		parse_user_stack(body, sample);
	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		cursor_u64(body, "the weight");
	cursor_bytes(body, words(type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)),
		     "the data source and transaction");
	if (type & PERF_SAMPLE_REGS_INTR && cursor_u64(body, "the registers' ABI"))
		cursor_bytes(body, words(attr->sample_regs_intr), "registers");
	if (type & PERF_SAMPLE_PHYS_ADDR)
		cursor_u64(body, "the physical address");
	if (type & PERF_SAMPLE_CGROUP)
		sample->cgroup_id = cursor_u64(body, "the cgroup id");
	cursor_bytes(body, words(type & (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)),
		     "page sizes");
	if (type & PERF_SAMPLE_AUX)
		cursor_bytes(body, cursor_u64(body, "the AUX data's size"), "AUX data");
}

/*
 * The attr does not settle a branch stack's size. The kernel may leave hw_idx out of an empty one,
 * and adds counters if any member of the group asks for them. So take the layout that the attr
 * suggests unless only the other one fills the record exactly.
 */
static void parse_from_branches(const struct perf_event_attr *attr, struct cursor *body,
				struct sample *sample)
{
	uint64_t count = cursor_u64(body, "the number of branches");
	size_t index = attr->branch_sample_type & BRANCH_HW_INDEX ? WORD : 0;
	bool counters = attr->branch_sample_type & BRANCH_COUNTERS;
	struct cursor other_body = *body;
	struct sample other = *sample;

	cursor_bytes(body, index, "the branch index");
	cursor_array(body, count, (counters ? 4 : 3) * WORD, "the branch stack");
	parse_after_branches(attr, body, sample);
	if (!cursor_failed(body) && !cursor_left(body))
		return;

	cursor_bytes(&other_body, count ? index : 0, "the branch index");
	cursor_array(&other_body, count, (counters ? 3 : 4) * WORD, "the branch stack");
	parse_after_branches(attr, &other_body, &other);
	if (!cursor_failed(&other_body) && !cursor_left(&other_body)) {
		*body = other_body;
		*sample = other;
	}
}

/* The order is perf_output_sample()'s, which is neither that of the bits nor the uapi's. */
void sample_parse(const struct perf_event_attr *attr, struct cursor *body, struct sample *sample)
{
	uint64_t type = attr->sample_type;

	*sample = (struct sample){ .period = attr->sample_period };
	if (type & PERF_SAMPLE_IDENTIFIER)
		sample->id = cursor_u64(body, "the identifier");
	if (type & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(body, "the address");
	if (type & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(body, "the pid");
		sample->tid = cursor_u32(body, "the tid");
	}
	if (type & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(body, "the time");
	if (type & PERF_SAMPLE_ADDR)
		cursor_u64(body, "the data address");
	if (type & PERF_SAMPLE_ID)
		sample->id = cursor_u64(body, "the id");
	if (type & PERF_SAMPLE_STREAM_ID)
		cursor_u64(body, "the stream id");
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = cursor_u32(body, "the CPU");
		cursor_u32(body, "the CPU's padding");
	}
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(body, "the period");
	if (type & PERF_SAMPLE_READ)
		parse_values(attr->read_format, body, sample);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->chain_len = cursor_u64(body, "the call chain's length");
		sample->chain = cursor_array(body, sample->chain_len, WORD, "the call chain");
	}
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_u32(body, "the raw data's size");
		sample->raw = cursor_bytes(body, sample->raw_size, "the raw data");
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		parse_from_branches(attr, body, sample);
	else
		parse_after_branches(attr, body, sample);
}

size_t sample_trailer_size(const struct perf_event_attr *attr)
{
	return attr->sample_id_all ? words(attr->sample_type & TRAILER) : 0;
}

/* Moves to a field that follows `before` in a sample, and that starts `from` in a trailer. */
static inline void seek(const struct perf_event_attr *attr, uint32_t type, struct cursor *body,
			uint64_t field, uint64_t before, uint64_t from)
{
	size_t skip = SIZE_MAX;

	if (attr->sample_type & field && type == PERF_RECORD_SAMPLE)
		skip = words(attr->sample_type & before);
	else if (attr->sample_type & field && attr->sample_id_all)
		skip = cursor_left(body) - words(attr->sample_type & from);
	cursor_bytes(body, skip, "earlier fields");
}

uint64_t sample_peek_id(const struct perf_event_attr *attr, uint32_t type, struct cursor body)
{
	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		seek(attr, type, &body, PERF_SAMPLE_IDENTIFIER, 0, PERF_SAMPLE_IDENTIFIER);
	else
		seek(attr, type, &body, PERF_SAMPLE_ID, BEFORE_ID, TRAILER_FROM_ID);
	return cursor_u64(&body, "the id");
}

uint64_t sample_peek_time(const struct perf_event_attr *attr, uint32_t type, struct cursor body)
{
	seek(attr, type, &body, PERF_SAMPLE_TIME, BEFORE_TIME, TRAILER_FROM_TIME);
	return cursor_u64(&body, "the time");
}

uint32_t sample_peek_tid(const struct perf_event_attr *attr, uint32_t type, struct cursor body)
{
	seek(attr, type, &body, PERF_SAMPLE_TID, BEFORE_TID, TRAILER);
	cursor_u32(&body, "the pid");
	return cursor_u32(&body, "the tid");
}
