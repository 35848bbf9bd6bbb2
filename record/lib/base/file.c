#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/vector.h"

char *file_read_fd(int fd, size_t max_size, size_t *size)
{
	SCOPED(vector_release) byte_vector text = { 0 };
	ssize_t got;

	do {
		vector_reserve(&text, 4096);
		got = TEMP_FAILURE_RETRY(read(fd, text.items + text.len, text.cap - text.len));
		if (got < 0)
			return NULL;
		text.len += got;
		if (text.len > max_size) {
			errno = EFBIG;
			return NULL;
		}
	} while (got);
	text.items[text.len] = '\0';
	if (size)
		*size = text.len;
	return TAKE(text.items);
}

char *file_read(int dir_fd, const char *path, size_t max_size, size_t *size)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : file_read_fd(fd, max_size, size);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (put < 0)
			return -1;
		done += put;
	}
	return 0;
}

void file_make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
}
