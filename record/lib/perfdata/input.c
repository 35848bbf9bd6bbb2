#include "perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "base/file.h"

/* Small enough to stay in the CPU's cache between the read and the parse. */
enum { BUFFER_SIZE = 192 << 10, MAX_PEEK = 64 << 10 };

struct input *input_new(int fd)
{
	struct input *input = NEW(struct input);

	input->fd = fd;
	input->limit = UINT64_MAX;
	input->next = input->end = input->buffer = xcalloc(BUFFER_SIZE, 1);
	input->hash = XXH3_createState();
	if (!input->hash)
		out_of_memory();
	XXH3_128bits_reset(input->hash);
	return input;
}

void input_free(struct input *input)
{
	if (!input)
		return;
	close(input->fd);
	XXH3_freeState(input->hash);
	free(input->buffer);
	free(input);
}

int input_select(struct input *input, uint64_t offset, uint64_t limit)
{
	input->offset = offset;
	input->limit = limit;
	input->next = input->end = input->buffer;
	XXH3_128bits_reset(input->hash);
	return lseek(input->fd, offset, SEEK_SET) < 0 ? -1 : 0;
}

/* Bytes enter the hash as they leave the buffer, so that input_end_here() can leave some out. */
static void drop_consumed(struct input *input)
{
	size_t have = input->end - input->next;

	XXH3_128bits_update(input->hash, input->buffer, input->next - input->buffer);
	input->next = memmove(input->buffer, input->next, have);
	input->end = input->buffer + have;
}

/* False at the end of the input. */
static bool read_more(struct input *input)
{
	size_t have = input->end - input->buffer;
	size_t room = MIN(BUFFER_SIZE - have, input->limit - input->offset - have);
	ssize_t got = input->read_errno ? 0 : TEMP_FAILURE_RETRY(read(input->fd, input->end, room));

	if (got < 0)
		input->read_errno = errno;
	input->end += MAX(got, 0);
	return got > 0;
}

void input_refill(struct input *input, size_t size)
{
	drop_consumed(input);
	while ((size_t)(input->end - input->next) < size && read_more(input))
		;
}

/* True also if waiting is of no use. Only a pipe can tell that its writer has gone. */
bool input_refill_without_waiting(struct input *input, size_t size)
{
	struct pollfd state = { .fd = input->fd, .events = POLLIN };

	drop_consumed(input);
	while ((size_t)(input->end - input->next) < size) {
		if (poll(&state, 1, 0) <= 0)
			return false;
		if (!read_more(input))
			return input->read_errno || lseek(input->fd, 0, SEEK_CUR) < 0;
	}
	return true;
}

void input_stop(struct input *input)
{
	input->limit = input->offset + (input->end - input->next);
	input->is_live = false;
}

void input_end_here(struct input *input)
{
	input->end = input->next;
	input_stop(input);
}

bool input_take(struct input *input, uint64_t size, byte_vector *copy)
{
	while (size) {
		struct cursor piece = input_peek(input, MIN(size, MAX_PEEK), false);
		size_t got = cursor_left(&piece);

		if (!got)
			return false;
		if (copy)
			vector_append(copy, piece.next, got);
		input_consume(input, got);
		size -= got;
	}
	return true;
}

int input_spool(struct input *input, struct error *err)
{
	const char *directory = getenv("TMPDIR") ?: "/tmp";
	AUTO_FREE char *name = xasprintf("%s/perf.data.XXXXXX", directory);
	AUTO_CLOSE int fd = mkostemp(name, O_CLOEXEC);
	bool sound = fd >= 0 && unlink(name) == 0;

	while (sound) {
		struct cursor piece = input_peek(input, MAX_PEEK, false);

		if (input->read_errno)
			return fail(err, "cannot read: %s", strerror(input->read_errno));
		if (!cursor_left(&piece))
			return TAKE_FD(fd);
		sound = file_write_all(fd, piece.next, cursor_left(&piece)) == 0;
		input_consume(input, cursor_left(&piece));
	}
	return fail(
		err,
		"this format must be read from a file, and no copy can be made in %s: %m; set TMPDIR, or pass the file by name",
		directory);
}

struct digest input_digest(struct input *input)
{
	input_consume(input, input->end - input->next);
	drop_consumed(input);

	XXH128_hash_t hash = XXH3_128bits_digest(input->hash);

	return (struct digest){ hash.low64, hash.high64 };
}
