#include "perfdata/container.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/foreign.h"
#include "perfdata/read_limits.h"

static int fail_to_open(struct error *err)
{
	if (errno == EACCES)
		return fail(err,
			    "%m; recordings are private to who made them, so use sudo or chown");
	if (errno == ENOENT)
		return fail(err, "%m; make a recording with: cgrec -a -- COMMAND");
	return fail(err, "%m");
}

static struct part *add_part(struct container *container, int fd, const char *name)
{
	struct stat status;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		container->size += status.st_size;
	return vector_add(&container->parts, (struct part){ .name = name ? xstrdup(name) : NULL,
							    .input = input_new(fd) });
}

/* Sets is_pipe and the byte order. */
static int read_magic(struct container *container, struct input *input, struct error *err)
{
	struct cursor start = input_peek(input, PIPE_HEADER_SIZE, false);
	size_t have = cursor_left(&start);
	bool is_legacy = have >= 8 && !memcmp(start.next, PERF_MAGIC_LEGACY, 8);
	bool starts_well = have && have < 8 && !memcmp(start.next, "PERFILE2", have);
	uint64_t magic = cursor_u64(&start, "the magic");
	uint64_t size = cursor_u64(&start, "the header's size");

	if (input->read_errno)
		return fail(err, "cannot read: %s", strerror(input->read_errno));
	if (magic != PERF_MAGIC && magic != bswap_64(PERF_MAGIC) && !is_legacy && !starts_well)
		return fail(err, "not a perf.data: %s",
			    foreign_file_advice(input_peek(input, FOREIGN_PEEK_SIZE, false)));
	if (cursor_failed(&start))
		return fail(err,
			    "the file ends at 0x%zx, within its header; copy or record it again",
			    have);
	/* The old magic reads the same in both byte orders; a size does not. */
	container->layout.swap = is_legacy ? size > UINT32_MAX : magic != PERF_MAGIC;
	container->is_pipe = (container->layout.swap ? bswap_64(size) : size) == PIPE_HEADER_SIZE;
	return 0;
}

static int open_seekable(struct container *container, struct part *part, struct metadata *metadata,
			 struct error *err)
{
	const struct file_section *data = &container->layout.data;
	struct stat status;

	if (!container->size) {
		int copy = input_spool(part->input, err);

		if (copy < 0)
			return -1;
		input_free(EXCHANGE(part->input, input_new(copy)));
	}
	if (fstat(part->input->fd, &status))
		return fail_errno(err, "cannot read");
	container->size = status.st_size;
	if (file_header_read(part->input->fd, status.st_size, metadata, &container->layout, err)) {
		AUTO_FREE char *cause = xstrdup(err->message);

		return fail(err, "%s, so no record can be read; copy or record it again", cause);
	}
	if (input_select(part->input, data->offset, data->offset + data->size))
		return fail_errno(err, "cannot read");
	return 0;
}

static int open_head(struct container *container, int fd, const char *name,
		     struct metadata *metadata, struct error *err)
{
	struct part *part = add_part(container, fd, name);
	struct stat status;

	if (container->size && fstat(fd, &status) == 0)
		metadata->host.written_unix_ns = timespec_ns(status.st_mtim);
	if (read_magic(container, part->input, err))
		return -1;
	if (container->is_pipe)
		input_consume(part->input, PIPE_HEADER_SIZE);
	else if (open_seekable(container, part, metadata, err))
		return -1;
	part->stream = stream_new(part->input, container->layout.swap, &container->inflation);
	return 0;
}

/* Not blocking, in case the name is a FIFO's. */
static int open_in_directory(int directory, const char *name)
{
	return openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int is_data_file(const struct dirent *entry)
{
	const char *number = text_after(entry->d_name, "data.");

	return number && *number && !number[strspn(number, "0123456789")];
}

static int open_data_file(struct container *container, int directory, const char *name,
			  struct error *err)
{
	int fd = open_in_directory(directory, name);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", name);

	struct part *part = add_part(container, fd, name);

	part->stream = stream_new(part->input, container->layout.swap, &container->inflation);
	return 0;
}

/* perf numbers the files from 0 without gaps. Nothing tells that the last ones are missing. */
static void check_none_missing(const struct container *container, struct metadata *metadata)
{
	const struct part *data_files = container->parts.items + 1;
	size_t count = container->parts.len - 1;

	for (size_t i = 0; metadata->is_directory_head && (i < count || i == 0); i++) {
		AUTO_FREE char *name = xasprintf("data.%zu", i);

		if (i < count && text_equal(data_files[i].name, name))
			continue;
		diagnose(
			metadata->diagnostics, "damaged", AFFECTS_ALL, 1,
			"the directory lacks %s; the other files were loaded, so totals are too low",
			name);
		return;
	}
}

static int open_directory(struct container *container, int directory, struct metadata *metadata,
			  struct error *err)
{
	int head = open_in_directory(directory, "data");

	if (head < 0 && errno == ENOENT)
		return fail(
			err,
			"it is a directory, but not one of `perf record --threads`; name the files in it");
	if (head < 0)
		return fail_to_open(err);
	if (open_head(container, head, "data", metadata, err))
		return -1;

	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, is_data_file, versionsort);
	int status = count < 0 ? fail_errno(err, "cannot list the directory") : 0;

	if (count > MAX_DATA_FILES)
		status = fail(err, "it has more than the limit of %d data files", MAX_DATA_FILES);
	for (int i = 0; i < count; i++) {
		if (!status)
			status = open_data_file(container, directory, entries[i]->d_name, err);
		free(entries[i]);
	}
	if (!status)
		check_none_missing(container, metadata);
	return status;
}

static int open_source(const struct source *source)
{
	if (text_equal(source->path, "-"))
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (!source->fd)
		return open(source->path, O_RDONLY | O_CLOEXEC);
	return lseek(source->fd, 0, SEEK_SET) < 0 ? -1 : fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
}

int container_open(struct container *container, const struct source *source,
		   struct metadata *metadata, struct error *err)
{
	AUTO_CLOSE int fd = open_source(source);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return fail_to_open(err);
	if (isatty(fd))
		return fail(err, "it is a terminal; pipe a recording in, as with: cgrec -o - -a");
	if (S_ISDIR(status.st_mode))
		return open_directory(container, fd, metadata, err);
	container->layout.is_growing = source->is_live && S_ISREG(status.st_mode);
	if (open_head(container, TAKE_FD(fd), NULL, metadata, err))
		return -1;
	container->parts.items[0].input->is_live =
		source->is_live && (container->is_pipe || container->layout.is_growing);
	if (metadata->is_directory_head && !container->is_pipe)
		return fail(
			err,
			"it is only the head of a `perf record --threads` recording; load the directory that holds it");
	return 0;
}

void container_release(struct container *container)
{
	vector_for_each(part, &container->parts) {
		stream_free(part->stream);
		input_free(part->input);
		free(part->name);
	}
	vector_release(&container->parts);
}
