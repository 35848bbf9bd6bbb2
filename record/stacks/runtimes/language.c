#include "record/stacks/runtimes/language.h"

#include <errno.h>

/* Equal overlays get one word, so a stack that is learned again costs no memory. */
static uint64_t word_of(const struct overlay *overlay)
{
	uint64_t word = 0;

	vector_for_each(frame, &overlay->frames) {
		const uint64_t facts[] = { frame->function->hash, frame->line, frame->place };

		word = digest_of(facts, sizeof(facts), word).low | 1;
	}
	return word;
}

void language_finish(struct language *language, struct stack *stack, struct overlay *overlay)
{
	uint64_t addresses[MAX_FRAMES];
	struct native_stack native = { stack->pid, stack->tid, stack->time_ns,
				       addresses,  0,	       stack->ending == ENDING_ROOT };

	if (stack->is_off_cpu) {
		stack->runtime_word = word_of(overlay);
		if (stack->runtime_word)
			notebook_keep(language->notebook, stack->runtime_word, overlay);
		return;
	}
	for (; native.len < stack->frames.len && native.len < MAX_FRAMES; native.len++)
		addresses[native.len] = stack->frames.items[native.len].address;
	notebook_write(language->notebook, overlay, &native);
}

void language_cannot_read(struct language *language, const char *name, pid_t pid, int cause)
{
	if (cause == ENOENT || cause == ESRCH)
		return;
	diagnose(&language->session->diagnostics, "runtime_not_readable", AFFECTS_SYMBOLS, 1,
		 "cannot read the memory of process %d (%s), so its %s functions have no names; %s",
		 pid, strerror(cause), name,
		 cause == EMFILE ? "raise `ulimit -n`" : "run as root, or with CAP_SYS_PTRACE");
}
