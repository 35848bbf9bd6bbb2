#include "record/stacks/runtimes/remote.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* A system call costs as much as copying a few kilobytes. A line never spans two pages. */
enum { LINE_SIZE = 1024, LINE_BITS = 7 };

struct remote_line {
	uint64_t address;
	uint64_t end_ns; /* it serves any wanted_ns below this */
	unsigned char bytes[LINE_SIZE];
};

struct remote remote_open(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	return (struct remote){ .fd = open(path, O_RDONLY | O_CLOEXEC) };
}

void remote_close(struct remote *remote)
{
	if (remote->fd >= 0)
		close(TAKE_FD(remote->fd));
	free(TAKE(remote->lines));
}

bool remote_read_now(struct remote *remote, uint64_t address, void *bytes, size_t size)
{
	ssize_t got = remote->is_gone ? 0 : pread(remote->fd, bytes, size, address);

	remote->is_gone = got == 0;
	return got == (ssize_t)size;
}

bool remote_has_ended(struct remote *remote)
{
	char byte;

	remote_read_now(remote, 0, &byte, sizeof(byte));
	return remote->is_gone;
}

static const struct remote_line *line_at(struct remote *remote, uint64_t address)
{
	if (!remote->lines)
		remote->lines = xcalloc(1 << LINE_BITS, sizeof(*remote->lines));

	struct remote_line *line = &remote->lines[address * 0x9e3779b97f4a7c15 >> (64 - LINE_BITS)];

	bool is_cached = line->end_ns && line->address == address;

	if (is_cached && remote->wanted_ns < line->end_ns)
		return line;
	if (!remote_read_now(remote, address, line->bytes, LINE_SIZE))
		return is_cached && remote->is_gone ? line : NULL;
	line->address = address;
	line->end_ns = remote->wanted_ns + 1;
	return line;
}

bool remote_read(struct remote *remote, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % LINE_SIZE;
		size_t part = MIN(size - done, LINE_SIZE - offset);
		const struct remote_line *line = line_at(remote, address + done - offset);

		if (!line) {
			memset(bytes, 0, size);
			remote->failed = true;
			return false;
		}
		memcpy((char *)bytes + done, line->bytes + offset, part);
		done += part;
	}
	return true;
}

uint64_t remote_number(struct remote *remote, uint64_t address, size_t size)
{
	uint64_t number = 0;

	remote_read(remote, address, &number, size);
	return number;
}

char *remote_text(struct remote *remote, uint64_t address, char *text, size_t size)
{
	for (size_t done = 0; done < size - 1;) {
		size_t part = MIN(size - 1 - done, LINE_SIZE - (address + done) % LINE_SIZE);

		remote_read(remote, address + done, text + done, part);
		if (memchr(text + done, 0, part))
			return text;
		done += part;
	}
	text[size - 1] = 0;
	return text;
}
