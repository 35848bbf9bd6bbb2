#include "perfdata/ending.h"

#include "perfdata/note.h"

const char *ending_name(enum ending ending)
{
	static const char *const names[NR_ENDINGS] = {
		[ENDING_TOO_DEEP] = "too_deep",
		[ENDING_ROOT] = "root",
		[ENDING_FRAME_POINTERS] = "frame_pointers",
		[ENDING_BEHIND] = "behind",
		[ENDING_SHORT_COPY] = "short_copy",
		[ENDING_NO_RULE] = "no_rule",
		[ENDING_NO_FILE] = "no_file",
		[ENDING_NO_MAPPING] = "no_mapping",
		[ENDING_NO_STACK] = "no_stack",
		[ENDING_RUNTIME] = "runtime",
		[ENDING_THINNED] = "thinned",
	};

	return names[ending];
}

size_t ending_encode(enum ending ending, uint64_t *words)
{
	size_t count = 0;

	if (ending != ENDING_UNKNOWN)
		words[count++] = ending == ENDING_TOO_DEEP ? CONTEXT_CUT : PERF_CONTEXT_KERNEL;
	for (enum ending i = ENDING_ROOT; i < ending; i++)
		words[count++] = PERF_CONTEXT_USER;
	return count;
}

enum ending ending_of_chain(const uint64_t *chain, size_t len)
{
	size_t ending = ENDING_ROOT;

	for (; len && chain[len - 1] == (uint64_t)PERF_CONTEXT_USER; len--)
		ending++;
	/* The markers of an ending follow a frame. */
	if (len < 2 || chain[len - 2] >= (uint64_t)PERF_CONTEXT_MAX)
		return ENDING_UNKNOWN;
	if (chain[len - 1] == CONTEXT_CUT)
		return ENDING_TOO_DEEP;
	if (chain[len - 1] == (uint64_t)PERF_CONTEXT_KERNEL && ending < NR_ENDINGS)
		return ending;
	return ENDING_UNKNOWN;
}
