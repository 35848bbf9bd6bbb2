#include "record/meters/sleeps/queue.h"

#include <sys/param.h>

#include "perfdata/encode.h"
#include "perfdata/sched_rows.h"
#include "record/stacks/runtimes/runtimes.h"

typedef VECTOR(uint64_t) word_list;

/* Replaces the id of a copy with that of its stack. False if it has to wait for that. */
static bool settle(struct stack_book *stacks, __u64 *id)
{
	const struct known_stack *stack = stack_book_find(stacks, *id);

	if (stack)
		*id = stack->id;
	return !stack || !stack->awaited_by;
}

static bool is_ready(struct stack_book *stacks, struct sleep_key *key)
{
	/* The book must keep all stacks of a sleep that waits, and a look-up counts as a use. */
	stack_book_find(stacks, key->stacks.kernel);
	stack_book_find(stacks, key->waker_stacks.kernel);

	bool has_own_stack = settle(stacks, &key->stacks.user);

	return settle(stacks, &key->waker_stacks.user) && has_own_stack;
}

static void merge(struct sleep_sum *sum, const struct sleep_sum *other)
{
	sum->length_ns += other->length_ns;
	sum->count += other->count;
	sum->max_ns = MAX(sum->max_ns, other->max_ns);
	sum->start_ns = MIN(sum->start_ns, other->start_ns);
	sum->end_ns = MAX(sum->end_ns, other->end_ns);
}

static sleep_list take_ready(struct sleep_queue *queue)
{
	SCOPED(map_clear) struct map sums = MAP_OF(struct sleep_sum *); /* in `ready`, by key */
	sleep_list ready = { 0 };
	size_t nr_left = 0;

	vector_reserve(&ready, queue->sleeps.len); /* so that its items do not move */
	vector_for_each(sleep, &queue->sleeps) {
		if (!is_ready(queue->stacks, &sleep->key)) {
			queue->sleeps.items[nr_left++] = *sleep;
		} else if (!sleep->key.generation) {
			vector_add(&ready, *sleep);
		} else {
			struct sleep_sum **sum =
				map_get(&sums, &sleep->key, sizeof(sleep->key), NULL);

			if (*sum)
				merge(*sum, &sleep->sum);
			else
				*sum = &vector_add(&ready, *sleep)->sum;
		}
	}
	queue->sleeps.len = nr_left;
	return ready;
}

/* Returns the innermost frame, or 0. */
static uint64_t append_stack(word_list *chain, uint64_t context, const struct known_stack *stack)
{
	if (!stack || !stack->frames.len)
		return 0;
	vector_add(chain, context);
	vector_append(chain, stack->frames.items, stack->frames.len);
	vector_reserve(chain, MAX_ENDING_WORDS);
	chain->len += ending_encode(stack->ending, chain->items + chain->len);
	return stack->frames.items[0];
}

/* As in perf, the sample is placed in the innermost user frame: the call that blocked. */
static void make_chain(struct stack_book *book, const struct task_stacks *stacks, word_list *chain,
		       struct made_sample *sample)
{
	chain->len = 0;

	uint64_t kernel_ip =
		append_stack(chain, PERF_CONTEXT_KERNEL, stack_book_find(book, stacks->kernel));
	uint64_t user_ip =
		append_stack(chain, PERF_CONTEXT_USER, stack_book_find(book, stacks->user));

	sample->ip = user_ip ?: kernel_ip;
	sample->in_kernel = !user_ip;
	sample->chain = chain->items;
	sample->chain_len = chain->len;
}

/* Python and Java frames travel in notes of their own. */
static void write_runtime_frames(struct sleep_queue *queue, const struct task_ids *task,
				 const struct task_stacks *stacks, const struct sleep_sum *sum)
{
	const struct known_stack *stack = stack_book_find(queue->stacks, stacks->user);

	if (!stack)
		return;

	struct sleeper sleeper = { .word = stacks->runtime ?: stack->runtime_word };

	if (sum->count <= 1) {
		sleeper.thread_pointer = sum->thread_pointer;
		sleeper.end_ns = sum->start_ns + sum->length_ns;
		sleeper.began_ns = sleeper.end_ns - sum->max_ns;
	}
	runtimes_write_sleep(queue->session, &sleeper,
			     &(struct native_stack){ task->pid, task->tid, sum->end_ns,
						     stack->frames.items, stack->frames.len,
						     stack->ending == ENDING_ROOT });
}

static struct sleep_row row_of(const struct queued_sleep *sleep, size_t chain_len)
{
	const struct sleep_sum *sum = &sleep->sum;
	struct sleep_row row = {
		.tid = sleep->key.sleeper.tid,
		.time_ns = sum->end_ns,
		.period = sum->length_ns,
		.start_ns = MIN(sum->start_ns, sum->end_ns),
		.count = sum->count,
		.max_ns = sum->max_ns,
		.flags = (sum->goes_on ? SLEEP_GOES_ON : 0) |
			 (sum->is_continued ? SLEEP_CONTINUED : 0) |
			 (sum->began_before ? SLEEP_BEGAN_BEFORE : 0),
		.waker_cgroup_id = sleep->key.waker.cgroup_id,
		.waker_pid = sleep->key.waker.pid,
		.waker_tid = sleep->key.waker.tid,
		.chain_len = chain_len,
	};

	comm_to_words(sum->waker_comm, row.waker_comm);
	return row;
}

static void write_note(struct writer *writer, byte_vector *body, uint64_t time_ns)
{
	if (body->len)
		writer_note(writer, NOTE_SLEEPS, time_ns, body->items, EXCHANGE(body->len, 0));
}

static void write_rows(struct sleep_queue *queue, const sleep_list *sleeps)
{
	struct session *session = queue->session;
	SCOPED(vector_release) byte_vector body = { 0 };
	SCOPED(vector_release) word_list chain = { 0 };
	uint64_t first_ns = UINT64_MAX, last_ns = 0;

	vector_for_each(sleep, sleeps) {
		first_ns = MIN(first_ns, sleep->sum.end_ns);
		last_ns = MAX(last_ns, sleep->sum.end_ns);
	}
	vector_for_each(sleep, sleeps) {
		const struct task_ids *waker = &sleep->key.waker;
		struct made_sample waking;

		make_chain(queue->stacks, &sleep->key.waker_stacks, &chain, &waking);
		if (!waking.in_kernel) {
			session_use_process(session, waker->pid, waker->cgroup_id,
					    sleep->sum.end_ns);
			ADDONS_CALL(session, chain, waker->pid, chain.items, chain.len);
			write_runtime_frames(queue, waker, &sleep->key.waker_stacks,
					     &(struct sleep_sum){ .end_ns = sleep->sum.end_ns });
		}
		if (waker->cgroup_id)
			session_use_cgroup(session, waker->cgroup_id);

		struct sleep_row row = row_of(sleep, chain.len);
		size_t chain_size = chain.len * sizeof(*chain.items);

		if (body.len + sizeof(row) + chain_size > MAX_NOTE_BODY)
			write_note(session->writer, &body, last_ns);
		if (!body.len) {
			put_u64(&body, first_ns);
			put_u64(&body, sizeof(row) / sizeof(uint64_t));
		}
		put_bytes(&body, &row, sizeof(row));
		put_bytes(&body, chain.items, chain_size);
	}
	write_note(session->writer, &body, last_ns);
}

static void write_samples(struct sleep_queue *queue, const sleep_list *sleeps)
{
	SCOPED(vector_release) word_list chain = { 0 };

	vector_for_each(sleep, sleeps) {
		struct made_sample sample = {
			.pid = sleep->key.sleeper.pid,
			.tid = sleep->key.sleeper.tid,
			.cpu = sleep->sum.cpu,
			.time_ns = sleep->sum.end_ns,
			.period = sleep->sum.length_ns,
			.cgroup_id = sleep->key.sleeper.cgroup_id,
		};

		make_chain(queue->stacks, &sleep->key.stacks, &chain, &sample);
		write_runtime_frames(queue, &sleep->key.sleeper, &sleep->key.stacks, &sleep->sum);
		session_write_sample(queue->session, queue->event, &sample);
		if ((sleep->key.stacks.user & STACK_KIND_MASK) == STACK_THINNED)
			diagnose(
				&queue->session->diagnostics, "sleeps_thinned", AFFECTS_NOTHING,
				sleep->sum.count,
				"some sleeps came faster than their stacks could be learned; their time is exact, but they have only the innermost user frame");
	}
}

void sleep_queue_write(struct sleep_queue *queue, uint64_t latest_ns)
{
	vector_for_each(sleep, &queue->sleeps)
		sleep->sum.end_ns = MIN(sleep->sum.end_ns, latest_ns);

	SCOPED(vector_release) sleep_list ready = take_ready(queue);

	write_rows(queue, &ready);
	write_samples(queue, &ready);
}
