/*
 * Rows for the table of schema/clickhouse/tables.sql.
 *
 * That table keeps one row per key, which is what makes sending safe to repeat. So a row's key must
 * depend on the recording alone: not on the database, the filters or the names that a load found.
 * Its last part is the row's number in its series, the rows of one recording, kind, event and
 * cgroup id. Filters take or leave whole series, but for the time window, which comes afterwards.
 */
#include "analyze/export/clickhouse_native.h"
#include "analyze/export/format.h"
#include "analyze/query/stacks.h"
#include "analyze/store/embedded.h"
#include "base/clock.h"
#include "base/text.h"

/* The columns of clickhouse.sql. The texts come first, and go to the table as they are. */
enum field {
	KIND,
	RECORDING,
	EVENT,
	UNIT,
	HOST,
	BOOT_ID,
	CGROUP,
	CGROUP_LABEL,
	SYSTEMD_UNIT,
	CONTAINER_ID,
	CONTAINER,
	POD,
	NAMESPACE,
	COMM,
	NR_TEXTS,
	CGROUP_ID = NR_TEXTS,
	IS_IDLE,
	PID,
	WEIGHT,
	SCALED,
	DURATION_NS,
	TIME_NS,
	START_UNIX_NS,
	FROM_NS,
	TO_NS,
	CONTEXT_ID,
	FIRST_WHY_TEXT, /* in clickhouse_why.sql */
};

enum why_text { WHY_SYMBOL, WHY_DSO, WHY_STACK, NR_WHY_TEXTS = WHY_STACK + 4 };

/* In the order of write_row(). */
static const struct native_column columns[] = {
	{ "kind", "String" },	      { "recording", "String" },    { "event", "String" },
	{ "unit", "String" },	      { "host", "String" },	    { "boot_id", "String" },
	{ "cgroup", "String" },	      { "cgroup_label", "String" }, { "systemd_unit", "String" },
	{ "container_id", "String" }, { "container", "String" },    { "pod", "String" },
	{ "namespace", "String" },    { "comm", "String" },	    { "cgroup_id", "UInt64" },
	{ "is_idle", "UInt8" },	      { "pid", "Int32" },	    { "weight", "UInt64" },
	{ "scaled", "UInt8" },	      { "duration_ns", "UInt64" },  { "time", "DateTime" },
	{ "nanosecond", "UInt32" },   { "ordinal", "UInt64" },	    { "symbol", "String" },
	{ "dso", "String" },	      { "stack", "Array(String)" },
};

#define UNKNOWN_TIME INT64_MIN

/* All samples of the selected recordings, in the order from which they get their numbers. */
#define FROM_SAMPLES                                                               \
	"FROM (SELECT first_sample_id, last_sample_id FROM selected_recordings"    \
	"  JOIN _segment USING (recording_id) ORDER BY first_sample_id LIMIT -1) " \
	"CROSS JOIN _sample ON sample_id BETWEEN first_sample_id AND last_sample_id"

struct row {
	const char *texts[NR_TEXTS];
	const char *const *why_texts; /* if not NULL, they stand in place of a stack's */
	uint64_t cgroup_id, weight, duration_ns;
	int64_t time_ns, start_unix_ns, from_ns, to_ns;
	int32_t pid;
	bool is_idle, scaled;
	uint64_t *series_length;
};

struct symbol_texts {
	const char *name, *dso, *label;
};

static const struct symbol_texts no_symbol = { "", "", "" };

struct sender {
	struct native_writer *writer;
	struct stacks *stacks;
	struct symbol_texts *symbols; /* parallel to stacks->symbols */
	struct id_set stack_ids;
	struct map printables; /* from a text to its printable copy */
	struct map series; /* of their lengths so far */
	struct map contexts; /* from an id to the row that its samples start from */
	VECTOR(const char *) labels;
	bool has_window, chooses_frames, met_no_wall_clock;
};

static void sender_release(struct sender *sender)
{
	native_free(sender->writer);
	stacks_free(sender->stacks);
	free(sender->symbols);
	map_for_each(char *, copy, &sender->printables)
		free(*copy);
	map_clear(&sender->printables);
	id_set_release(&sender->stack_ids);
	map_clear(&sender->series);
	map_clear(&sender->contexts);
	vector_release(&sender->labels);
}

/* Escaped here, since ClickHouse hands bytes on to terminals and dashboards as they are. */
static const char *printable(struct sender *sender, const char *text)
{
	size_t len = text ? strlen(text) : 0;
	char **copy = map_get(&sender->printables, text ?: "", len, NULL);

	if (!*copy)
		*copy = text_printable(text, len);
	return *copy;
}

static void name_symbols(struct sender *sender)
{
	sender->symbols = xcalloc(sender->stacks->symbols.len, sizeof(*sender->symbols));
	for (size_t i = 0; i < sender->stacks->symbols.len; i++) {
		const struct stored_symbol *symbol = &sender->stacks->symbols.items[i];

		sender->symbols[i] = (struct symbol_texts){
			.name = printable(sender, symbol->name),
			.dso = printable(sender, symbol->binary ? symbol->binary->dso : NULL),
			.label = printable(sender, symbol->label),
		};
	}
}

/* As in the view `samples`, the function of a sleep is its innermost one in user space. */
static void write_stack(struct sender *sender, int64_t stack_id, bool is_sleep)
{
	const struct stored_stack *stack = stacks_find(sender->stacks, stack_id);
	const struct symbol_texts *sampled = &no_symbol;
	bool has_user_frame = false;

	sender->labels.len = 0;
	for (size_t depth = stack_depth(stack); depth--;) {
		const struct stored_frame *frame = stacks_frame(sender->stacks, stack, depth);
		const struct symbol_texts *texts =
			&sender->symbols[frame->symbol - sender->stacks->symbols.items];

		vector_add(&sender->labels, texts->label);
		if (frame->inlined ||
		    (is_sleep && has_user_frame && frame_has_kind(frame, "kernel")))
			continue;
		has_user_frame |= !frame_has_kind(frame, "kernel");
		sampled = texts;
	}
	native_text(sender->writer, sampled->name);
	native_text(sender->writer, sampled->dso);
	native_texts(sender->writer, sender->labels.items, sender->labels.len);
}

/* A row without a time of its own has the recording's start. 0 where DateTime has no answer. */
static uint64_t unix_ns_of(const struct row *row)
{
	uint64_t unix_ns = row->start_unix_ns;

	if (row->time_ns != UNKNOWN_TIME)
		unix_ns += row->time_ns;
	if (row->start_unix_ns == UNKNOWN_TIME || unix_ns / NSEC_PER_SEC > UINT32_MAX)
		return 0;
	return unix_ns;
}

static void write_row(struct sender *sender, const struct row *row, uint64_t ordinal,
		      int64_t stack_id)
{
	struct native_writer *writer = sender->writer;
	uint64_t unix_ns = unix_ns_of(row);

	for (size_t i = 0; i < NR_TEXTS; i++)
		native_text(writer, row->texts[i]);
	native_number(writer, row->cgroup_id, sizeof(uint64_t));
	native_number(writer, row->is_idle, sizeof(uint8_t));
	native_number(writer, row->pid, sizeof(int32_t));
	native_number(writer, row->weight, sizeof(uint64_t));
	native_number(writer, row->scaled, sizeof(uint8_t));
	native_number(writer, row->duration_ns, sizeof(uint64_t));
	native_number(writer, unix_ns / NSEC_PER_SEC, sizeof(uint32_t));
	native_number(writer, unix_ns % NSEC_PER_SEC, sizeof(uint32_t));
	native_number(writer, ordinal, sizeof(uint64_t));
	if (row->why_texts) {
		native_text(writer, row->why_texts[WHY_SYMBOL]);
		native_text(writer, row->why_texts[WHY_DSO]);
		native_texts(writer, row->why_texts + WHY_STACK, NR_WHY_TEXTS - WHY_STACK);
	} else {
		write_stack(sender, stack_id, text_equal(row->texts[EVENT], "offcpu-time"));
	}
	native_end_row(writer);
}

static void write_if_in_window(struct sender *sender, const struct row *row, int64_t stack_id)
{
	uint64_t ordinal = (*row->series_length)++;

	if (!sender->has_window || (row->time_ns != UNKNOWN_TIME && row->time_ns >= row->from_ns &&
				    row->time_ns < row->to_ns))
		write_row(sender, row, ordinal, stack_id);
}

static int64_t column_or(sqlite3_stmt *source, int column, int64_t if_null)
{
	if (sqlite3_column_type(source, column) == SQLITE_NULL)
		return if_null;
	return sqlite3_column_int64(source, column);
}

static struct row read_row(struct sender *sender, sqlite3_stmt *source)
{
	struct row row = {
		.cgroup_id = sqlite3_column_int64(source, CGROUP_ID),
		.is_idle = sqlite3_column_int(source, IS_IDLE),
		.pid = (int32_t)column_or(source, PID, -1),
		.weight = sqlite3_column_int64(source, WEIGHT),
		.scaled = sqlite3_column_int(source, SCALED),
		.duration_ns = sqlite3_column_int64(source, DURATION_NS),
		.time_ns = column_or(source, TIME_NS, UNKNOWN_TIME),
		.start_unix_ns = column_or(source, START_UNIX_NS, UNKNOWN_TIME),
		.from_ns = sqlite3_column_int64(source, FROM_NS),
		.to_ns = sqlite3_column_int64(source, TO_NS),
	};

	for (int i = 0; i < NR_TEXTS; i++)
		row.texts[i] = printable(sender, column_text(source, i));

	uint64_t series[] = { (uintptr_t)row.texts[KIND], (uintptr_t)row.texts[RECORDING],
			      (uintptr_t)row.texts[EVENT], row.cgroup_id };

	row.series_length = map_get(&sender->series, series, sizeof(series), NULL);
	return row;
}

static void want_stack(struct sender *sender, sqlite3_stmt *source)
{
	id_set_add(&sender->stack_ids, sqlite3_column_int64(source, 0));
}

static void take_fact(struct sender *sender, sqlite3_stmt *source)
{
	struct row row = read_row(sender, source);

	sender->met_no_wall_clock |= !unix_ns_of(&row);
	if (text_equal(row.texts[KIND], "sample"))
		*(struct row *)map_get_u64(&sender->contexts,
					   sqlite3_column_int64(source, CONTEXT_ID), NULL) = row;
	else if (text_equal(row.texts[KIND], "count"))
		write_if_in_window(sender, &row, 0);
	else
		write_row(sender, &row, 0, 0);
}

static void take_why_fact(struct sender *sender, sqlite3_stmt *source)
{
	struct row row = read_row(sender, source);
	const char *texts[NR_WHY_TEXTS];

	for (int i = 0; i < NR_WHY_TEXTS; i++)
		texts[i] = printable(sender, column_text(source, FIRST_WHY_TEXT + i));
	row.why_texts = texts;
	write_if_in_window(sender, &row, 0);
}

static void take_sample(struct sender *sender, sqlite3_stmt *source)
{
	const struct row *context =
		map_find_u64(&sender->contexts, sqlite3_column_int64(source, 0));

	if (!context)
		return;

	struct row row = *context;
	int64_t stack_id = sqlite3_column_int64(source, 3);

	row.time_ns = column_or(source, 1, UNKNOWN_TIME);
	row.weight = column_or(source, 2, (int64_t)context->weight);
	if (sender->chooses_frames && !stack_depth(stacks_find(sender->stacks, stack_id)))
		(*row.series_length)++;
	else
		write_if_in_window(sender, &row, stack_id);
}

/* Stops at a write error, which the command reports. */
static int for_each_row(struct sender *sender, const struct export_request *request,
			const char *sql, void (*take)(struct sender *, sqlite3_stmt *),
			struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *source = filters_prepare(request->filters, request->db, sql, err);
	int status = source ? 0 : -1;

	while (source && !ferror_unlocked(request->out) &&
	       (status = database_step(source, err)) > 0)
		take(sender, source);
	return status;
}

int export_clickhouse(const struct export_request *request, struct error *err)
{
	if (filters_limit(request->filters))
		return fail_usage(err, "--limit would send an arbitrary part of a recording; "
				       "narrow it with --cgroup, --event, --from or --to");

	SCOPED(sender_release)
	struct sender sender = {
		.writer = native_new(request->out, columns, ARRAY_SIZE(columns)),
		.printables = MAP_OF(char *),
		.series = MAP_OF(uint64_t),
		.contexts = MAP_OF(struct row),
		.has_window = filters_text(request->filters, "from_ns") ||
			      filters_text(request->filters, "to_ns"),
		.chooses_frames = filters_text(request->filters, "frames"),
	};

	if (for_each_row(&sender, request, "SELECT stack_id " FROM_SAMPLES, want_stack, err) < 0)
		return -1;
	sender.stacks = stacks_read(request->db, filters_text(request->filters, "frames"),
				    &sender.stack_ids, err);
	if (!sender.stacks)
		return -1;
	name_symbols(&sender);
	if (for_each_row(&sender, request, embedded_text("analyze/export/clickhouse.sql"),
			 take_fact, err) < 0 ||
	    for_each_row(&sender, request, embedded_text("analyze/export/clickhouse_why.sql"),
			 take_why_fact, err) < 0 ||
	    for_each_row(&sender, request,
			 "SELECT context_id, time_ns, period, stack_id " FROM_SAMPLES, take_sample,
			 err) < 0)
		return -1;
	native_flush(sender.writer);
	if (sender.met_no_wall_clock)
		notice("a recording has no wall-clock time, so its rows get the time 0 (1970); "
		       "cgrec and 'perf record -k monotonic' record one");
	return 0;
}
