/*
 * The copies of user stacks that BPF sends under --call-graph auto: has them unwound, enters the
 * results in the stack book, and teaches them to BPF.
 */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/offcpu.h"
#include "record/meters/sleeps/shapes.h"
#include "record/meters/sleeps/stack_book.h"
#include "record/session/session.h"

struct copies {
	struct session *session;
	struct stack_book *book;
	struct shapes shapes;
	uint64_t forgot_ns; /* when the shapes were last dropped */

	/* For sleepers that have no whole stack. */
	const struct bpf_link *reader; /* NULL if the kernel cannot read them */
	const struct bpf_map *failed_copies;
	__u64 *has_thinned;
	bool must_read;
	struct reading *reading; /* NULL unless one is under way */
	uint64_t read_ns;
};

void copies_take(struct copies *copies, const struct copy_message *message, size_t size);
/* Once a round. */
void copies_tend(struct copies *copies);
void copies_release(struct copies *copies);
