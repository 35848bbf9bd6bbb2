/*
 * The text of `perf script -F +pid`, in time order: a line for the sample, a line for each frame,
 * and an empty line. The format has no quoting, so what would mislead its readers becomes \xNN.
 */

#include <inttypes.h>
#include <sys/param.h>

#include "analyze/export/format.h"
#include "analyze/query/caveats.h"
#include "analyze/query/samples.h"
#include "analyze/query/stacks.h"
#include "base/clock.h"
#include "base/text.h"

struct script {
	FILE *out;
	struct sample_reader reader;
	struct id_set stack_ids;
	struct stacks *stacks;
	char **lines; /* by frame, made at first use */
	struct map words; /* from the address of a text to its escaped copy */
	int64_t clock_base_ns; /* the recorder's clock at 0 on the axis */
	uint64_t nr_samples, limit;
};

static void script_release(struct script *script)
{
	for (size_t i = 0; script->lines && i < script->stacks->frames.len; i++)
		free(script->lines[i]);
	free(script->lines);
	map_for_each(char *, word, &script->words)
		free(*word);
	map_clear(&script->words);
	stacks_free(script->stacks);
	id_set_release(&script->stack_ids);
	sample_reader_release(&script->reader);
}

/* Readers find the fields around a name by blanks, and take a line with a leading # for a comment.
 */
static const char *word_of(struct script *script, const char *text)
{
	char **word = map_get_u64(&script->words, (uintptr_t)text, NULL);

	if (*word)
		return *word;
	text = text && *text ? text : "[unknown]";

	AUTO_FREE char *printable = text_printable(text, strlen(text));
	char *end = *word = xcalloc(strlen(printable) + 1, strlen("\\xNN"));

	for (const char *c = printable; *c; c++) {
		if (*c == ' ' || (*c == '#' && c == printable))
			end += sprintf(end, "\\x%02x", *c);
		else
			*end++ = *c;
	}
	return *word;
}

static char *line_of(struct script *script, const struct stored_frame *frame)
{
	const struct stored_symbol *symbol = frame->symbol;
	AUTO_FREE char *name = text_printable(symbol->label, strlen(symbol->label));
	const char *file = word_of(script, symbol->binary ? symbol->binary->dso : NULL);

	return xasprintf("\t%16" PRIx64 " %s (%s)\n", frame->offset, name,
			 frame->inlined ? "inlined" : file);
}

static void want_stack(void *script, const struct selected_sample *sample)
{
	id_set_add(&((struct script *)script)->stack_ids, sample->stack_id);
}

static void write_sample(void *taker, const struct selected_sample *sample)
{
	struct script *script = taker;
	const struct sample_context *context = sample->context;
	const struct stored_stack *stack = stacks_find(script->stacks, sample->stack_id);
	uint64_t clock_ns =
		sample->time_ns == NO_TIME ? 0 : (uint64_t)script->clock_base_ns + sample->time_ns;

	if ((++script->nr_samples > script->limit && script->limit) || ferror_unlocked(script->out))
		return;
	fprintf(script->out, "%s  %d/%d ", word_of(script, context->comm), MAX(context->pid, 0),
		MAX(context->tid, 0));
	if (sample->cpu >= 0)
		fprintf(script->out, "[%03d] ", sample->cpu);
	fprintf(script->out, "%llu.%06llu: %10" PRIu64 " %s: \n", clock_ns / NSEC_PER_SEC,
		clock_ns % NSEC_PER_SEC / NSEC_PER_USEC, sample->period,
		word_of(script, script->reader.events.items[context->event].name));
	for (size_t depth = 0; depth < stack_depth(stack); depth++) {
		uint32_t frame = stacks_link(script->stacks, stack, depth);

		if (!script->lines[frame])
			script->lines[frame] =
				line_of(script, &script->stacks->frames.items[frame]);
		fputs_unlocked(script->lines[frame], script->out);
	}
	fputc_unlocked('\n', script->out);
}

int export_script(const struct export_request *request, struct error *err)
{
	sqlite3 *db = request->db;
	SCOPED(script_release)
	struct script script = { .out = request->out,
				 .reader = NEW_SAMPLE_READER,
				 .words = MAP_OF(char *),
				 .limit = filters_limit(request->filters) };
	AUTO_FREE char *base = NULL;

	if (filters_ask(request->filters, db,
			"SELECT start_clock_ns - offset_ns FROM selected_recordings"
			"  JOIN recordings USING (recording_id) ORDER BY offset_ns",
			&base, err) < 0 ||
	    samples_read(&script.reader, db, request->filters, MAIN_EVENT, want_stack, &script,
			 err) < 0)
		return -1;
	script.clock_base_ns = strtoll(base ?: "0", NULL, 10);
	script.stacks =
		stacks_read(db, filters_text(request->filters, "frames"), &script.stack_ids, err);
	if (!script.stacks)
		return -1;
	script.lines = xcalloc(script.stacks->frames.len, sizeof(char *));
	if (samples_read(&script.reader, db, request->filters, MAIN_EVENT | IN_TIME_ORDER,
			 write_sample, &script, err) < 0)
		return -1;
	if (script.limit && script.nr_samples > script.limit)
		notice("--limit leaves out the last %" PRIu64 " of %" PRIu64 " samples",
		       script.nr_samples - script.limit, script.nr_samples);
	return caveats_print_other_events(request->filters, db, err);
}
