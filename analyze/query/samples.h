/*
 * The samples that the filters leave, one by one. Texts are as stored, so untrusted, and NULL where
 * unknown. Equal texts are one pointer, and last as long as the reader.
 */
#pragma once

#include "analyze/query/filters.h"
#include "base/map.h"

/* Events of the same name and unit in several recordings are one. */
struct sample_event {
	const char *name, *unit;
};

/* Whom a sample is charged to. The idle task has the names of the cgroup whose id it carries. */
struct sample_owner {
	int64_t key; /* in the table _owner */
	bool is_idle, has_cgroup;
	const char *host, *path, *label, *systemd_unit, *container_id, *container, *pod, *namespace;
};

/* What many samples share. */
struct sample_context {
	const struct sample_owner *owner;
	const char *comm;
	int32_t pid, tid; /* -1 if unknown */
	uint32_t event; /* index into sample_reader.events */
	uint32_t memo; /* 0 at first; the caller may keep a number here */
	/* The rest is private. */
	uint64_t usual_period;
	bool is_of_sleeps;
};

#define NO_TIME INT64_MIN

/* Times are on the axis of selected_recordings. */
struct selected_sample {
	struct sample_context *context;
	int64_t stack_id; /* or NO_ID */
	uint64_t period;
	int64_t start_ns, time_ns; /* they differ only for a sleep */
	int32_t cpu; /* -1 if unknown */
};

struct sample_reader {
	VECTOR(struct sample_event) events; /* those with samples; the main one is first */
	/* The rest is private. */
	struct map texts, owners, contexts;
};

#define NEW_SAMPLE_READER                                               \
	((struct sample_reader){ .texts = MAP_OF(char),                 \
				 .owners = MAP_OF(struct sample_owner), \
				 .contexts = MAP_OF(struct sample_context) })

void sample_reader_release(struct sample_reader *reader);

enum sample_choice {
	MAIN_EVENT = 0,
	ALL_EVENTS = 1,
	WITH_TIMES = 2, /* without it, times and the CPU are unknown, and reading is faster */
	IN_TIME_ORDER = 4 | WITH_TIMES,
};

typedef void sample_taker(void *taker, const struct selected_sample *sample);

/* `choice` is a sum of enum sample_choice. A reader can read again, under other filters. */
int samples_read(struct sample_reader *reader, sqlite3 *db, const struct filters *filters,
		 unsigned int choice, sample_taker *take, void *taker, struct error *err);
