/*
 * GNU build ids: the proof that a file is the one that was mapped.
 *
 * The files come from containers, so a look at one costs a few bounded reads whatever it claims.
 * Where there is no id, or no ELF file, the result has size 0.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "perfdata/format.h"

/* Of an ELF file of any class, byte order and type. The file's position stays as it is. */
struct build_id build_id_of_fd(int fd);
/* Of an ELF image in memory, such as the vdso. */
struct build_id build_id_of_image(const void *image, size_t size);
/* Of a file of bare notes: KERNEL_NOTES, or /sys/module/NAME/notes/.note.gnu.build-id. */
struct build_id build_id_of_notes_file(const char *path);

#define KERNEL_NOTES "/sys/kernel/notes"

/*
 * For an ELF file that was linked without an id, as many Go programs are: a hash of its contents,
 * under which cgrec keeps it. A fixed prefix marks it.
 */
struct build_id build_id_stand_in(int fd);
bool build_id_is_stand_in(const struct build_id *id);

/* Whether this is the file that an id of either kind stands for. */
bool build_id_matches_fd(const struct build_id *id, int fd);

/* An unknown id equals nothing. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* Held by value, so that build_id_text(&id).hex can be an argument. */
struct build_id_text {
	char hex[2 * MAX_BUILD_ID_SIZE + 1];
};

struct build_id_text build_id_text(const struct build_id *id);
struct build_id build_id_from_text(const char *hex); /* which may be NULL */
