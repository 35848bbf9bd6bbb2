#include "analyze/ingest/endings.h"

#include "base/text.h"

/* The C library keeps no frame pointers, so a few stray words may follow its frame. */
enum { JUDGED_FRAMES = 3 };

enum standing { NOT_ASKED, UNMAPPED, IN_KERNEL, STARTS_THREAD, UNNAMED, ORDINARY };

static bool starts_thread(const char *name)
{
	static const char *const names[] = {
		/* glibc and musl */
		"_start",
		"_dl_start_user",
		"__libc_start_main",
		"__libc_start_call_main",
		"libc_start_main_stage2",
		"start_thread",
		"clone",
		"__clone",
		"clone3",
		"__clone3",
		/* Go */
		"runtime.goexit",
		"runtime.mcall",
		"runtime.mstart",
		"runtime.rt0_go",
	};

	/* Unrolled, each comparison is with a constant, and most end at the first letter. */
#pragma GCC unroll 16
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *rest = *name == *names[i] ? text_after(name, names[i]) : NULL;

		if (rest && (!*rest || *rest == '@' || text_equal(rest, ".abi0")))
			return true;
	}
	return false;
}

/* Only the names of files are asked for: the kernel's are still being read. */
static enum standing find_standing(struct frames *frames, uint32_t frame)
{
	const struct binary *binary = frames_binary(frames, frame);

	if (!binary)
		return UNMAPPED;

	enum binary_kind kind = symbols_identity(binary)->kind;

	if (kind == BINARY_KERNEL || kind == BINARY_MODULE || kind == BINARY_KSYMBOL)
		return IN_KERNEL;
	if (kind != BINARY_FILE)
		return ORDINARY;

	const char *name = frames_function_name(frames, frame);

	return !name ? UNNAMED : starts_thread(name) ? STARTS_THREAD : ORDINARY;
}

static enum standing standing_of(struct endings *endings, uint32_t frame)
{
	while (endings->standings.len <= frame)
		vector_add(&endings->standings, NOT_ASKED);
	if (endings->standings.items[frame] == NOT_ASKED)
		endings->standings.items[frame] = find_standing(endings->frames, frame);
	return endings->standings.items[frame];
}

enum ending endings_judge(struct endings *endings, const uint32_t *stack, size_t len,
			  bool has_user_space)
{
	size_t end = len;

	while (end && standing_of(endings, stack[end - 1]) == UNMAPPED)
		end--;
	if (!end || standing_of(endings, stack[end - 1]) == IN_KERNEL)
		return end == len && !has_user_space ? ENDING_ROOT : ENDING_UNKNOWN;
	for (size_t i = 1; i <= JUDGED_FRAMES && i <= end; i++)
		if (standing_of(endings, stack[end - i]) == STARTS_THREAD)
			return ENDING_ROOT;

	bool has_callee = end > 1 && standing_of(endings, stack[end - 2]) != IN_KERNEL;

	/* In a stripped C library, the function that calls main() has no name. */
	return has_callee && standing_of(endings, stack[end - 1]) == UNNAMED ?
		       ENDING_UNKNOWN :
		       ENDING_FRAME_POINTERS;
}

void endings_release(struct endings *endings)
{
	vector_release(&endings->standings);
}
