#include "jit/map_file.h"

#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"

enum { TAIL_SIZE = 4096 };

bool jit_map_take_range(struct line *line, uint64_t *start, uint32_t *size)
{
	uint64_t wide_size;

	if (!line_take_hex(line, start) || !line_take_hex(line, &wide_size))
		return false;
	*size = wide_size;
	return *size == wide_size && *start + wide_size > *start;
}

uint64_t jit_map_tail(int fd, uint64_t offset)
{
	char tail[TAIL_SIZE];
	size_t size = MIN(offset, sizeof(tail));
	ssize_t got = pread(fd, tail, size, offset - size);

	return XXH3_64bits(tail, MAX(got, 0));
}

/* File times lag by a tick, or two if the timer is late. Some file systems keep only seconds. */
uint64_t jit_map_time_lag_ns(const struct stat *file)
{
	struct timespec tick = { 0 };

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return 2 * timespec_ns(tick) + (file->st_mtim.tv_nsec ? 0 : NSEC_PER_SEC);
}

/* A map from the future was written before the clock was set back, by nobody knows whom. */
bool jit_map_is_since(const struct stat *file, uint64_t unix_ns)
{
	uint64_t written_ns = timespec_ns(file->st_mtim);

	return written_ns + jit_map_time_lag_ns(file) >= unix_ns &&
	       written_ns <= clock_ns(CLOCK_REALTIME);
}
