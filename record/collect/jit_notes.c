#include "record/collect/jit_notes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "perfdata/writer.h"

enum {
	/* Of one process in one file. */
	MAX_ADDRESSES = 1 << 20,
	MAX_SENT_BYTES = 64 << 20,
	/* Of one process, and of all. A run takes about 100 bytes of memory. */
	MAX_RUNS = 1 << 19,
	MAX_ALL_RUNS = 1 << 21,
	MAX_MAP_SIZE = 1 << 30,
	MAX_HISTORY = 16, /* entries for an address, when it is first sampled */
	ADDRESSES_PER_PIECE = 64,
	MAX_LINES_SIZE = MAX_NOTE_BODY - 2 * MAX_JIT_NAME,
};

typedef VECTOR(uint64_t) address_list;

struct jit_notes {
	struct jit_commons *commons;
	struct jit_file *file;
	struct jit_index index;
	pid_t pid;
	uint64_t born_ns;
	bool has_ended;

	/* Of the current file. */
	address_list wanted; /* sorted */
	address_list fresh; /* not yet among those */
	address_list unanswered; /* among those, but not yet looked up */
	uint64_t oldest_sample_ns; /* of the unanswered */
	struct map sent; /* the set of the orders of entries */
	byte_vector lines;
	uint64_t sent_bytes;
	uint64_t complete_ns; /* all that was written before this time has been read */
	uint64_t told_size;
	bool has_told, is_cut;
};

struct jit_notes *jit_notes_new(struct jit_commons *commons, struct jit_file *file, pid_t pid,
				uint64_t born_ns)
{
	struct jit_notes *notes = NEW(struct jit_notes);

	*notes = (struct jit_notes){ commons, file, .pid = pid, .born_ns = born_ns,
				     .sent = MAP_OF(char) };
	return notes;
}

void jit_notes_free(struct jit_notes *notes)
{
	if (!notes)
		return;
	jit_notes_end_file(notes);
	notes->commons->nr_runs -= notes->index.runs.len;
	jit_index_release(&notes->index);
	jit_file_free(notes->file);
	free(notes);
}

struct jit_file *jit_notes_file(const struct jit_notes *notes)
{
	return notes->file;
}

static bool enter(const struct jit_notes *notes)
{
	return guard_enter(notes->commons->outlet->guard, notes->file->suspect);
}

void jit_notes_look(struct jit_notes *notes)
{
	if (!notes->has_ended && enter(notes))
		jit_file_look(notes->file, notes->commons->outlet, &notes->commons->spent);
}

static void note_gap(struct jit_notes *notes, uint64_t end_ns)
{
	byte_vector pairs = { 0 };

	note_add_number(&pairs, "pid", notes->pid);
	note_add_number(&pairs, "start_ns", notes->complete_ns);
	note_add_number(&pairs, "end_ns", end_ns);
	channel_add_note(notes->commons->outlet->channel, NOTE_JIT_GAP, &pairs);
}

void jit_notes_end(struct jit_notes *notes, uint64_t ended_ns, bool has_successor)
{
	if (notes->has_ended || !enter(notes))
		return;
	if (has_successor && jit_file_is_successors(notes->file, ended_ns))
		note_gap(notes, ended_ns);
	else
		jit_notes_look(notes);
	notes->has_ended = true;
	jit_file_spend(notes->file, &notes->commons->spent, ended_ns);
}

/* With `tells_state`, it says how far the map has been read, so that a load can go on there. */
static void send_note(struct jit_notes *notes, bool tells_state)
{
	const struct jit_file *file = notes->file;
	byte_vector pairs = { 0 };

	note_add_number(&pairs, "pid", notes->pid);
	note_add_number(&pairs, "born_ns", notes->born_ns);
	if (file->is_dump) {
		note_add_number(&pairs, "dump", 1);
	} else if (tells_state) {
		note_add_text(&pairs, "map", file->path);
		note_add_number(&pairs, "map_start", file->start);
		note_add_number(&pairs, "map_size", file->now.size);
		note_add_number(&pairs, "map_tail", file->now.tail);
	}
	if (notes->lines.len) {
		vector_add(&notes->lines, '\0');
		note_add_text(&pairs, "lines", notes->lines.items);
		notes->sent_bytes += EXCHANGE(notes->lines.len, 0);
	}
	notes->told_size = tells_state ? file->now.size : notes->told_size;
	notes->has_told = true;
	channel_add_note(notes->commons->outlet->channel, NOTE_JIT_CODE, &pairs);
}

static void add_line(struct jit_notes *notes, const struct jit_entry *entry)
{
	AUTO_FREE char *line = xasprintf(
		"%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s\n", entry->start,
		entry->size, entry->order, entry->after_ns, entry->by_ns, entry->name);

	vector_append(&notes->lines, line, strlen(line));
	if (notes->lines.len > MAX_LINES_SIZE)
		send_note(notes, false);
}

static void send_once(struct jit_notes *notes, const struct jit_entry *entry)
{
	bool is_new;

	map_get_u64(&notes->sent, entry->order, &is_new);
	if (is_new)
		add_line(notes, entry);
}

static size_t count_below(const address_list *sorted, uint64_t address)
{
	size_t low = 0, high = sorted->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (sorted->items[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A return address is looked up less one. */
static bool take_new_entry(void *context, const struct jit_entry *entry)
{
	struct jit_notes *notes = context;
	size_t next = count_below(&notes->wanted, entry->start);

	if (next < notes->wanted.len && notes->wanted.items[next] - entry->start <= entry->size)
		send_once(notes, entry);
	return true;
}

struct history {
	struct jit_notes *notes;
	unsigned int len;
	struct jit_entry oldest; /* without its name */
	bool is_whole;
};

static bool take_old_entry(void *context, const struct jit_entry *entry)
{
	struct history *history = context;

	send_once(history->notes, entry);
	history->oldest = *entry;
	history->is_whole = entry->by_ns <= history->notes->oldest_sample_ns;
	return !history->is_whole && ++history->len < MAX_HISTORY;
}

/* An entry without a name stands for the older ones that are left out. */
static void answer(struct jit_notes *notes, uint64_t address)
{
	struct history history = { .notes = notes };
	bool has_seen_all =
		jit_index_find(&notes->index, notes->file, address, take_old_entry, &history);

	if (history.len && !history.is_whole && (!has_seen_all || history.len == MAX_HISTORY))
		add_line(notes, &(struct jit_entry){ address, 1, history.oldest.order - 1, 0,
						     history.oldest.by_ns, "" });
	else if (notes->file->may_lack_lines && !history.is_whole)
		add_line(notes, &(struct jit_entry){ address, 1, notes->file->edition, 0, 0, "" });
}

void jit_notes_want(struct jit_notes *notes, uint64_t address)
{
	size_t at = count_below(&notes->wanted, address);

	if (notes->is_cut || (at < notes->wanted.len && notes->wanted.items[at] == address))
		return;
	if (!notes->fresh.len && !notes->unanswered.len)
		notes->oldest_sample_ns = notes->commons->oldest_sample_ns;
	vector_add(&notes->fresh, address);
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void merge_fresh(struct jit_notes *notes)
{
	address_list *wanted = &notes->wanted, *fresh = &notes->fresh;
	size_t old = wanted->len;

	vector_sort(fresh, compare_addresses);
	vector_append(wanted, fresh->items, fresh->len);
	for (size_t to = wanted->len; fresh->len;)
		if (old && wanted->items[old - 1] > fresh->items[fresh->len - 1])
			wanted->items[--to] = wanted->items[--old];
		else
			wanted->items[--to] = fresh->items[--fresh->len];
}

/* The map and its index outlast a file, so rotating does not help with this. */
static bool is_too_large(const struct jit_notes *notes)
{
	size_t nr_runs = notes->index.runs.len;

	/* When all together have too many, those with few go on. */
	return (!notes->file->is_dump && notes->file->now.size > MAX_MAP_SIZE) ||
	       nr_runs > (notes->commons->nr_runs > MAX_ALL_RUNS ? MAX_RUNS / 16 : MAX_RUNS);
}

static void cut(struct jit_notes *notes, const char *why)
{
	notes->is_cut = true;
	note_gap(notes, UINT64_MAX);
	diagnose(&notes->commons->outlet->diagnostics, "jit_maps_cut", AFFECTS_SYMBOLS, 1,
		 "some JIT code of process %d has no names: its map %s", notes->pid, why);
}

static bool has_work(const struct jit_notes *notes)
{
	return !notes->is_cut && (notes->fresh.len || notes->unanswered.len ||
				  (notes->wanted.len && notes->file->stretches.len));
}

/* New addresses wait until the index is up to date, so that they get the latest entries alone. */
bool jit_notes_work(struct jit_notes *notes)
{
	if (!has_work(notes)) {
		notes->complete_ns = notes->is_cut ? notes->complete_ns : notes->file->looked_ns;
		return false;
	}
	if (!enter(notes)) {
		cut(notes, "is on a file system that hangs");
	} else if (is_too_large(notes)) {
		cut(notes, "is too large; restart the process");
	} else if (notes->wanted.len > MAX_ADDRESSES || notes->sent_bytes > MAX_SENT_BYTES) {
		cut(notes, "has too many sampled functions for one file; record with --rotate");
	} else if (notes->file->stretches.len) {
		notes->commons->nr_runs -= notes->index.runs.len;
		jit_index_read(&notes->index, notes->file, take_new_entry, notes);
		notes->commons->nr_runs += notes->index.runs.len;
	} else {
		vector_append(&notes->unanswered, notes->fresh.items, notes->fresh.len);
		merge_fresh(notes);
		for (int i = 0; i < ADDRESSES_PER_PIECE && notes->unanswered.len; i++) {
			uint64_t address = notes->unanswered.items[--notes->unanswered.len];

			answer(notes, address);
			answer(notes, address - 1);
		}
	}
	return true;
}

void jit_notes_flush(struct jit_notes *notes)
{
	if (has_work(notes) && notes->sent.len)
		note_gap(notes, clock_ns(CLOCK_MONOTONIC));
	if (notes->lines.len || (!notes->has_told && (notes->wanted.len || notes->fresh.len)))
		send_note(notes, !notes->has_told);
}

void jit_notes_end_file(struct jit_notes *notes)
{
	jit_notes_flush(notes);
	diagnose(
		&notes->commons->outlet->diagnostics, "jit_maps_cut", AFFECTS_SYMBOLS,
		has_work(notes),
		"some JIT code of process %d has no names in this file, which ended before cgrec had read its map",
		notes->pid);
	if (notes->has_told && notes->told_size != notes->file->now.size)
		send_note(notes, true);
	vector_release(&notes->wanted);
	vector_release(&notes->fresh);
	vector_release(&notes->unanswered);
	vector_release(&notes->lines);
	map_clear(&notes->sent);
	notes->sent_bytes = notes->told_size = 0;
	notes->has_told = notes->is_cut = false;
}
