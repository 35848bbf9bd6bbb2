#include "analyze/export/clickhouse_native.h"

#include <assert.h>
#include <endian.h>

#include "analyze/export/protobuf.h"

/* The client holds a block in memory, on the host that is being profiled. */
enum { BLOCK_SIZE = 8 << 20 };

struct column_data {
	byte_vector numbers; /* of an array: where each row's items end */
	byte_vector texts;
	uint64_t nr_items;
};

struct native_writer {
	FILE *out;
	const struct native_column *columns;
	struct column_data *data;
	size_t nr_columns, next_column, nr_rows;
};

struct native_writer *native_new(FILE *out, const struct native_column *columns, size_t count)
{
	struct native_writer *writer = NEW(struct native_writer);

	writer->out = out;
	writer->columns = columns;
	writer->nr_columns = count;
	writer->data = xcalloc(count, sizeof(*writer->data));
	return writer;
}

void native_free(struct native_writer *writer)
{
	if (!writer)
		return;
	for (size_t i = 0; i < writer->nr_columns; i++) {
		vector_release(&writer->data[i].numbers);
		vector_release(&writer->data[i].texts);
	}
	free(writer->data);
	free(writer);
}

static void append_number(byte_vector *bytes, uint64_t value, size_t size)
{
	uint64_t little_endian = htole64(value);

	vector_append(bytes, &little_endian, size);
}

/* Lengths are the same base-128 numbers as in Protocol Buffers. */
static void append_text(byte_vector *bytes, const char *text)
{
	size_t len = strlen(text);

	protobuf_varint(bytes, len);
	vector_append(bytes, text, len);
}

void native_number(struct native_writer *writer, uint64_t value, size_t size)
{
	append_number(&writer->data[writer->next_column++].numbers, value, size);
}

void native_text(struct native_writer *writer, const char *text)
{
	append_text(&writer->data[writer->next_column++].texts, text);
}

void native_texts(struct native_writer *writer, const char *const *texts, size_t count)
{
	struct column_data *data = &writer->data[writer->next_column++];

	data->nr_items += count;
	append_number(&data->numbers, data->nr_items, sizeof(uint64_t));
	for (size_t i = 0; i < count; i++)
		append_text(&data->texts, texts[i]);
}

void native_end_row(struct native_writer *writer)
{
	size_t size = 0;

	assert(writer->next_column == writer->nr_columns);
	writer->next_column = 0;
	writer->nr_rows++;
	for (size_t i = 0; i < writer->nr_columns; i++)
		size += writer->data[i].numbers.len + writer->data[i].texts.len;
	if (size >= BLOCK_SIZE)
		native_flush(writer);
}

static void drain(byte_vector *bytes, FILE *out)
{
	if (bytes->len)
		fwrite(bytes->items, 1, bytes->len, out);
	bytes->len = 0;
}

void native_flush(struct native_writer *writer)
{
	SCOPED(vector_release) byte_vector heading = { 0 };

	if (!writer->nr_rows)
		return;
	protobuf_varint(&heading, writer->nr_columns);
	protobuf_varint(&heading, EXCHANGE(writer->nr_rows, 0));
	for (size_t i = 0; i < writer->nr_columns; i++) {
		append_text(&heading, writer->columns[i].name);
		append_text(&heading, writer->columns[i].type);
		drain(&heading, writer->out);
		drain(&writer->data[i].numbers, writer->out);
		drain(&writer->data[i].texts, writer->out);
		writer->data[i].nr_items = 0;
	}
}
