#include "analyze/ingest/stages.h"

/* The texts of a note that has them all, or a failure that names the one it lacks. */
static int need_texts(const struct note *note, const char *const *keys, const char **texts,
		      struct error *cause)
{
	for (; *keys; keys++, texts++) {
		*texts = note_text(note, *keys);
		if (!*texts || !**texts) {
			fail(cause, "a note of type %u lacks its %s", note->header.type, *keys);
			return -1;
		}
	}
	return 0;
}

#define NEED_TEXTS(note, texts, cause, ...) \
	need_texts(note, (const char *const[]){ __VA_ARGS__, NULL }, texts, cause)

static int take_diagnostic(struct stages *stages, const struct note *note, struct error *cause)
{
	const char *texts[3];

	if (NEED_TEXTS(note, texts, cause, "name", "affects", "detail"))
		return -1;
	diagnose(&stages->recording->diagnostics, texts[0], texts[1], note_number(note, "count"),
		 "%s", texts[2]);
	return 0;
}

static int take_trace_format(struct stages *stages, const struct note *note, struct error *cause)
{
	const char *texts[2];

	if (NEED_TEXTS(note, texts, cause, "system", "format"))
		return -1;
	tracepoints_add_format(stages->tracepoints, texts[0], texts[1], note->body.swap);
	return 0;
}

static int take_lifetimes(struct stages *stages, const struct note *note, struct error *cause)
{
	struct note_rows rows = note_rows(note);
	struct lifetime_row row;

	while (note_next_row(&rows, &row, sizeof(row)))
		registry_date(stages->cgroups, row.cgroup_id, row.created_ns, row.removed_ns);
	return cursor_check(&rows.rest, cause);
}

static int take_rename(struct stages *stages, const struct note *note, struct error *cause)
{
	const char *path;

	if (NEED_TEXTS(note, &path, cause, "path"))
		return -1;
	registry_rename(stages->cgroups, note_number(note, "id"), path, note->header.time_ns);
	return 0;
}

static int take_rows(struct stages *stages, const struct note *note, struct error *cause)
{
	stages_make_room(stages, note->header.time_ns);
	return note->header.type == NOTE_COUNTS ? counts_add(stages->counts, note, cause) :
						  measures_add(stages->measures, note, cause);
}

static void count_unknown(struct stages *stages, const struct note *note)
{
	diagnose(
		&stages->recording->diagnostics, "unknown_notes", AFFECTS_ALL, 1,
		"notes from a newer cgrec were skipped (type %u, version %u); upgrade cganalyze and load again",
		note->header.type, note->header.version);
}

static int take_note(struct stages *stages, const struct note *note, struct error *cause)
{
	uint16_t type = note->header.version > NOTE_VERSION ? 0 : note->header.type;

	switch (type) {
	case NOTE_HOST:
	case NOTE_END:
		recording_time(stages->recording, note->header.time_ns);
		return 0;
	case NOTE_SETTLED:
		stages->settled_ns = note->header.time_ns;
		order_settle(stages->order, note->header.time_ns);
		return 0;
	case NOTE_DIAGNOSTIC:
		return take_diagnostic(stages, note, cause);
	case NOTE_TRACE_FORMAT:
		return take_trace_format(stages, note, cause);
	case NOTE_RUNTIME_FUNCTION:
	case NOTE_RUNTIME_STACK:
		return runtime_code_add_note(stages->runtimes, note, cause);
	case NOTE_COUNTER:
		return counts_add_counter(stages->counts, note, cause);
	case NOTE_LIFETIMES:
		return take_lifetimes(stages, note, cause);
	case NOTE_RENAME:
		return take_rename(stages, note, cause);
	case NOTE_WORKLOAD:
		name_book_add(stages->cgroups->names, note);
		stages->cgroups->is_changed = true;
		return 0;
	case NOTE_JIT_MAP:
	case NOTE_JIT_CODE:
	case NOTE_JIT_GAP:
	case NOTE_BUILD_ID:
	case NOTE_FILE:
	case NOTE_MAPPINGS:
		return symbols_add_note(stages->symbols, note, cause);
	case NOTE_SLEEPS:
		return sleeps_add_note(stages->sleeps, note, cause);
	default:
		if (row_kind_of(type))
			return take_rows(stages, note, cause);
		count_unknown(stages, note);
		return 0;
	}
}

void route_note(struct stages *stages, struct record *record)
{
	struct note note = note_parse(&record->body);
	struct error cause;

	if (cursor_check(&record->body, &cause) || take_note(stages, &note, &cause))
		reader_reject(stages->reader, record, &cause);
}
