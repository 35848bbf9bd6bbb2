#include "perfdata/note.h"

#include "base/text.h"

struct note note_parse(struct cursor *record)
{
	struct note note;

	note.header.type = cursor_u16(record, "the note's type");
	note.header.version = cursor_u16(record, "the note's version");
	note.header.size = cursor_u32(record, "the note's size");
	note.header.time_ns = cursor_u64(record, "the note's time");
	note.body = cursor_narrow(record, note.header.size, "the note's body");
	return note;
}

const char *note_text(const struct note *note, const char *key)
{
	struct cursor pairs = note->body;

	while (cursor_left(&pairs)) {
		const char *name = cursor_string(&pairs, "a key");
		const char *value = cursor_string(&pairs, "a value");

		if (!cursor_failed(&pairs) && text_equal(name, key))
			return value;
	}
	return NULL;
}

uint64_t note_number(const struct note *note, const char *key)
{
	const char *text = note_text(note, key);
	uint64_t number;

	return text && text_to_u64(text, &number) ? number : 0;
}

struct note_rows note_rows(const struct note *note)
{
	struct note_rows rows = { .end_ns = note->header.time_ns, .rest = note->body };

	rows.start_ns = cursor_u64(&rows.rest, "the interval's start");
	rows.row_words = cursor_u64(&rows.rest, "the size of a row");
	return rows;
}

bool note_next_row(struct note_rows *rows, void *row, size_t row_size)
{
	if (!rows->row_words || !cursor_left(&rows->rest))
		return false;

	const void *bytes = cursor_array(&rows->rest, rows->row_words, sizeof(uint64_t), "a row");

	if (!bytes)
		return false;

	struct cursor words =
		cursor_over(bytes, rows->row_words * sizeof(uint64_t), rows->rest.swap);

	for (size_t done = 0; done < row_size; done += sizeof(uint64_t)) {
		uint64_t word = cursor_u64(&words, "a word that an older writer did not know");

		memcpy((char *)row + done, &word, sizeof(word));
	}
	return true;
}
