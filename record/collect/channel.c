#include "record/collect/channel.h"

#include <errno.h>

#include "base/memory.h"

enum { READ_SIZE = 256 << 10 };

void channel_close(struct channel *channel)
{
	close(channel->in_fd);
	close(channel->out_fd);
	vector_release(&channel->in);
	vector_release(&channel->out);
}

bool channel_add(struct channel *channel, uint32_t type, uint16_t misc, const void *body,
		 size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	if (sizeof(header) + size > MAX_RECORD_SIZE)
		return false;
	vector_append(&channel->out, &header, sizeof(header));
	vector_append(&channel->out, body, size);
	return true;
}

void channel_add_note(struct channel *channel, enum note_type type, byte_vector *pairs)
{
	channel_add(channel, type, 0, pairs->items, pairs->len);
	vector_release(pairs);
}

static void drop_front(byte_vector *bytes, size_t size)
{
	bytes->len -= size;
	if (size)
		memmove(bytes->items, bytes->items + size, bytes->len);
}

void channel_write(struct channel *channel)
{
	byte_vector *out = &channel->out;
	size_t done = 0;
	ssize_t put;

	while (done < out->len &&
	       (put = TEMP_FAILURE_RETRY(
			write(channel->out_fd, out->items + done, out->len - done))) > 0)
		done += put;
	drop_front(out, done);
}

ssize_t channel_read(struct channel *channel)
{
	byte_vector *in = &channel->in;

	drop_front(in, EXCHANGE(channel->taken, 0));
	vector_reserve(in, READ_SIZE);

	ssize_t got = TEMP_FAILURE_RETRY(read(channel->in_fd, in->items + in->len, READ_SIZE));

	if (got > 0)
		in->len += got;
	return got;
}

bool channel_next(struct channel *channel, struct message *message)
{
	struct cursor rest = cursor_over(channel->in.items, channel->in.len, false);

	cursor_bytes(&rest, channel->taken, "earlier messages");
	message->header.type = cursor_u32(&rest, "a message's type");
	message->header.misc = cursor_u16(&rest, "a message's flags");
	message->header.size = cursor_u16(&rest, "a message's size");
	message->body =
		cursor_narrow(&rest, message->header.size - sizeof(message->header), "a message");
	if (cursor_failed(&rest))
		return false;
	channel->taken += message->header.size;
	return true;
}
