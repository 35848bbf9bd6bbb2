#include "analyze/ingest/measures.h"

#include <inttypes.h>

#include "analyze/ingest/interval_table.h"
#include "analyze/store/embedded.h"

/* A row of sums has three more columns. */
enum { MAX_COLUMNS = MAX_BATCH_COLUMNS - 3 };

struct measure {
	const struct row_kind *kind;
	size_t nr_columns;
	struct interval_table table;
	struct map sums; /* of one cell for each column, by the cells of the key */
	char *row; /* room for the struct */
};

struct measures {
	struct recording *recording;
	struct segment *segment;
	struct registry *cgroups;
	struct map by_note_type; /* of struct measure */
	struct map texts;
};

struct measures *measures_new(struct recording *recording, struct segment *segment,
			      struct registry *cgroups)
{
	struct measures *measures = NEW(struct measures);

	*measures = (struct measures){ recording, segment, cgroups, MAP_OF(struct measure),
				       MAP_OF(char) };
	return measures;
}

void measures_free(struct measures *measures)
{
	if (!measures)
		return;
	map_for_each(struct measure, measure, &measures->by_note_type) {
		map_clear(&measure->sums);
		free(measure->row);
	}
	map_clear(&measures->by_note_type);
	map_clear(&measures->texts);
	free(measures);
}

static struct measure *measure_of(struct measures *measures, uint16_t note_type)
{
	bool added;
	struct measure *measure = map_get_u64(&measures->by_note_type, note_type, &added);

	if (!added)
		return measure;

	const struct row_kind *kind = row_kind_of(note_type);
	AUTO_FREE char *columns = row_kind_columns(kind);

	measure->kind = kind;
	while (kind->columns[measure->nr_columns].name)
		measure->nr_columns++;
	measure->table =
		interval_table_open(measures->recording, measures->segment, kind->name, columns);
	measure->sums.value_size = measure->nr_columns * sizeof(struct cell);
	measure->row = xcalloc(1, kind->row_size);
	return measure;
}

/* Equal texts are the same pointer, so that their cells are equal too. */
static struct cell lasting_text(struct measures *measures, const char *bytes, size_t size)
{
	size_t len = strnlen(bytes, size);

	if (!len)
		return null_cell();
	return text_cell(map_key(&measures->texts, map_get(&measures->texts, bytes, len, NULL)));
}

/* Equal values give equal bytes, which a key needs. */
static struct cell cell_of(struct measures *measures, const struct row_column *column,
			   const char *row)
{
	uint64_t word;

	memcpy(&word, row + column->offset, sizeof(word));
	switch (column->type) {
	case COLUMN_NONZERO:
		return key_cell(word);
	case COLUMN_OPTIONAL:
		return word == UINT64_MAX ? null_cell() : int_cell(word);
	case COLUMN_TIME:
		return word ? int_cell(recording_time(measures->recording, word)) : null_cell();
	case COLUMN_OWNER:
		return int_cell(registry_owner(measures->cgroups, word, false));
	case COLUMN_OTHER_OWNER:
		return key_cell(word ? registry_owner(measures->cgroups, word, false) : 0);
	case COLUMN_TEXT:
		return lasting_text(measures, row + column->offset, column->size);
	default:
		return int_cell(word);
	}
}

/* NULL for a number that is none of the choices. */
static const char *choice_of(const struct row_column *column, uint64_t number)
{
	for (uint64_t i = 0; column->choices[i]; i++)
		if (i + 1 == number)
			return column->choices[i];
	return NULL;
}

static void add_to_sums(struct measure *measure, const struct cell *cells)
{
	const struct row_column *columns = measure->kind->columns;
	struct cell key[MAX_COLUMNS];
	size_t key_len = 0;
	bool added;

	for (size_t i = 0; i < measure->nr_columns; i++)
		if (columns[i].sum == SUM_KEY)
			key[key_len++] = cells[i];

	struct cell *sum = map_get(&measure->sums, key, key_len * sizeof(*key), &added);

	for (size_t i = 0; i < measure->nr_columns; i++) {
		bool is_greater = cells[i].type != SQLITE_NULL &&
				  (sum[i].type == SQLITE_NULL || cells[i].integer > sum[i].integer);

		if (added || (columns[i].sum == SUM_MAX && is_greater))
			sum[i] = cells[i];
		else if (columns[i].sum == SUM_ADD)
			cell_add(&sum[i], cells[i]);
	}
}

static int add_row(struct measures *measures, struct measure *measure, struct error *cause)
{
	struct cell cells[MAX_COLUMNS + 1] = { 0 };

	for (size_t i = 0; i < measure->nr_columns; i++) {
		const struct row_column *column = &measure->kind->columns[i];

		cells[i] = column->type == COLUMN_ROW_ID ? int_cell(measure->table.next_id) :
							   cell_of(measures, column, measure->row);
		if (column->type == COLUMN_CHOICE && !choice_of(column, cells[i].integer))
			return fail(cause, "a %s has the unknown %s %" PRIu64, measure->kind->name,
				    column->name, (uint64_t)cells[i].integer);
	}
	if (measure->kind->has_sums)
		add_to_sums(measure, cells);
	interval_table_add(&measure->table, cells, measure->nr_columns);
	return 0;
}

/* note_next_row() has put every word into our byte order, but a text has no order. */
static void unswap_texts(struct measure *measure)
{
	for (const struct row_column *column = measure->kind->columns; column->name; column++) {
		uint64_t *words = (uint64_t *)(void *)(measure->row + column->offset);

		for (size_t i = 0; column->type == COLUMN_TEXT && i < column->size / 8; i++)
			words[i] = __builtin_bswap64(words[i]);
	}
}

int measures_add(struct measures *measures, const struct note *note, struct error *cause)
{
	struct measure *measure = measure_of(measures, note->header.type);
	struct note_rows rows = note_rows(note);
	int status = 0;

	while (!status && note_next_row(&rows, measure->row, measure->kind->row_size)) {
		if (note->body.swap)
			unswap_texts(measure);
		status = add_row(measures, measure, cause);
	}
	interval_table_end_note(&measure->table, &rows);
	return status ?: cursor_check(&rows.rest, cause);
}

static void store_sums(struct measures *measures, struct measure *measure)
{
	const struct row_kind *kind = measure->kind;
	AUTO_FREE char *columns = row_kind_columns(kind);
	AUTO_FREE char *target =
		xasprintf("_%s_sum (segment_id, position, recording_id, %s)", kind->name, columns);
	struct inserter *rows = store_inserter(measures->recording->store, target);
	struct cell cells[MAX_BATCH_COLUMNS] = { int_cell(measures->segment->id), int_cell(0),
						 int_cell(measures->recording->id) };

	map_for_each(struct cell, sum, &measure->sums) {
		cells[1].integer++;
		for (size_t i = 0; i < measure->nr_columns; i++)
			cells[3 + i] =
				kind->columns[i].type == COLUMN_CHOICE ?
					text_cell(choice_of(&kind->columns[i], sum[i].integer)) :
					sum[i];
		inserter_add(rows, cells, 3 + measure->nr_columns);
	}
	map_clear(&measure->sums);
}

void measures_end_segment(struct measures *measures)
{
	map_for_each(struct measure, measure, &measures->by_note_type)
		store_sums(measures, measure);
	if (map_find_u64(&measures->by_note_type, NOTE_WAITS))
		store_run(measures->recording->store, embedded_text("schema/store/sum_blame.sql"),
			  BINDINGS(BIND_INT(":segment_id", measures->segment->id)));
	map_clear(&measures->texts);
}
