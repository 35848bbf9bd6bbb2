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

#include "base/memory.h"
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
 * under which cgrec keeps it. A fixed prefix marks it. A file past the limit has none.
 */
#define MAX_STAND_IN_SIZE (2LL << 30)
struct build_id build_id_stand_in(int fd);
bool build_id_is_stand_in(const struct build_id *id);

/* The same, a piece at a time, for a caller that has other files to serve. */
struct stand_in_hash *stand_in_hash_new(void);
void stand_in_hash_add(struct stand_in_hash *hash, const void *bytes, size_t size);
struct build_id stand_in_hash_result(const struct stand_in_hash *hash);
void stand_in_hash_free(struct stand_in_hash *hash);
DEFINE_AUTO(struct stand_in_hash *, stand_in_hash_free)

/*
 * A build id is only a label, and some build systems give one to many programs. This tells those
 * apart: a hash of the file's size and of 2 MiB at either end, which hold its headers and symbols.
 * It is 0 if the file cannot be read. Recordings hold these hashes.
 */
enum { FINGERPRINTED_SIZE = 4 << 20 };
uint64_t fingerprint_of(int fd, off_t size);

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
