#include "record/stacks/runtimes/hotspot.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>

#include "base/text.h"
#include "record/stacks/runtimes/hotspot_step.h"

#define RETRY_NS (5 * NSEC_PER_MSEC)
/* For so long after classes were unloaded, more will probably be. */
#define UNLOADING_NS (2 * NSEC_PER_SEC)

enum { MAX_ATTEMPTS = 64, THREAD_SLOTS = 256 };
enum { ROOT_FRAME_SIZE = 512 }; /* some roots are known by a return address of 0 */

/* Where the outermost frame of a thread was. A newcomer takes the slot of another thread. */
struct stack_base {
	uint32_t tid;
	uint64_t address;
};

struct jvm {
	/* The loop's thread has these. */
	pid_t pid;
	uint64_t libjvm;
	uint64_t ended_ns; /* 0 while it runs */
	unsigned int nr_claims;
	struct extent code; /* around all its code heaps, once that is known */
	bool is_refused, unloads_classes;
	struct stack_base bases[THREAD_SLOTS];

	/* The reader thread has these. */
	struct hotspot hotspot;
	enum vm_state state;
	unsigned int nr_attempts;
	uint64_t attempt_ns;
	int open_error;
	const char *lacking;
};

/* What the reader hands back with a stack. */
struct claim_result {
	struct jvm *jvm;
	struct java_stack stack;
	struct extent code;
	bool is_ready, is_refused, unloads_classes, wants_haste;
};

struct jvms {
	struct language language;
	VECTOR(struct jvm *) all;
};

static struct jvms *jvms_of(struct language *language)
{
	return container_of(language, struct jvms, language);
}

static struct jvms *jvms_of_runtime(struct runtime *runtime)
{
	return container_of(runtime, struct jvms, language.runtime);
}

static void jvm_free(struct jvm *jvm)
{
	hotspot_release(&jvm->hotspot);
	free(jvm);
}

static struct jvm *find_jvm(const struct jvms *jvms, pid_t pid, uint64_t time_ns)
{
	vector_for_each(jvm, &jvms->all)
		if ((*jvm)->pid == pid && (!(*jvm)->ended_ns || time_ns < (*jvm)->ended_ns))
			return *jvm;
	return NULL;
}

static void jvms_mapped(struct language *language, const struct mmap_record *mapping,
			const char *name)
{
	struct jvms *jvms = jvms_of(language);

	/* The name goes on if the file has been deleted. */
	if (!text_after(name, "libjvm.so") || find_jvm(jvms, mapping->pid, UINT64_MAX))
		return;

	struct jvm *jvm = *vector_add(&jvms->all, NEW(struct jvm));

	jvm->pid = mapping->pid;
	jvm->libjvm = mapping->start - mapping->pgoff;
	hotspot_init(&jvm->hotspot, (struct remote){ .fd = -1 });
}

static void jvms_ended(struct language *language, pid_t pid)
{
	struct jvm *jvm = find_jvm(jvms_of(language), pid, UINT64_MAX);

	if (jvm)
		jvm->ended_ns = clock_ns(CLOCK_MONOTONIC);
}

/* The record of an exit may be lost, or left out of a file that does not describe the process. */
static void jvms_flushed(struct language *language, bool dropped_sleeps)
{
	(void)dropped_sleeps;
	vector_for_each(jvm, &jvms_of(language)->all)
		if (!(*jvm)->ended_ns && getpgid((*jvm)->pid) < 0 && errno == ESRCH)
			(*jvm)->ended_ns = clock_ns(CLOCK_MONOTONIC);
}

/* The last samples of a JVM may still be waiting when it ends. */
static void jvms_drained(struct language *language)
{
	struct jvms *jvms = jvms_of(language);

	for (size_t i = jvms->all.len; i--;) {
		struct jvm *jvm = jvms->all.items[i];

		if (jvm->ended_ns && !jvm->nr_claims &&
		    jvm->ended_ns + STACK_PATIENCE_NS < clock_ns(CLOCK_MONOTONIC)) {
			jvms->all.items[i] = jvms->all.items[--jvms->all.len];
			jvm_free(jvm);
		}
	}
}

/*
 * The JVM's compiler and collector threads run no Java code. But their samples let the reader see
 * an unloading before Java code runs again, and then the samples of that code are not in doubt.
 */
static bool needs_reader(const struct jvm *jvm, const struct stack *stack)
{
	if (jvm->unloads_classes)
		return true;
	vector_for_each(frame, &stack->frames)
		if (!jvm->code.size || extent_has(jvm->code, frame->address))
			return true;
	return false;
}

static void learn_base(struct jvm *jvm, const struct stack *stack)
{
	bool is_whole = stack->ending == ENDING_ROOT && stack->frames.len;

	if (is_whole || stack->ending == ENDING_SHORT_COPY)
		jvm->bases[stack->tid % THREAD_SLOTS] = (struct stack_base){
			stack->tid, is_whole ? stack->frames.items[stack->frames.len - 1].sp : 0
		};
}

/*
 * The kernel's copy goes on past the base of a stack, into whatever is mapped there. Keeping that
 * part for the reader would cost more than all the rest of the work.
 */
static void trim_copy(const struct jvm *jvm, struct stack *stack)
{
	const struct stack_base *base = &jvm->bases[stack->tid % THREAD_SLOTS];
	struct stack_copy *copy = &stack->thread.copy;

	if (base->tid == stack->tid && base->address > copy->address)
		copy->size = MIN(copy->size, base->address - copy->address + ROOT_FRAME_SIZE);
}

static enum claim jvms_claim(struct runtime *runtime, struct stack *stack)
{
	struct jvms *jvms = jvms_of_runtime(runtime);
	struct jvm *jvm = find_jvm(jvms, stack->pid, stack->time_ns);

	if (!jvm || jvm->is_refused || !stack->thread.copy.size || !needs_reader(jvm, stack))
		return CLAIM_NONE;
	if (stack->thread.machine->elf_machine != EM_X86_64) {
		diagnose(
			&jvms->language.session->diagnostics, "java_unsupported", AFFECTS_SYMBOLS,
			1,
			"Java frames are read only on x86-64; run the JVM with -XX:+PreserveFramePointer and a perf map");
		jvm->is_refused = true;
		return CLAIM_NONE;
	}

	struct claim_result *result = stack->runtime_data = NEW(struct claim_result);

	result->jvm = jvm;
	jvm->nr_claims++;
	vector_reserve(&result->stack.overlay.frames, USUAL_FRAMES);
	trim_copy(jvm, stack);
	return CLAIM_READ;
}

/* Generated code runs some time before the JVM has all that we need. */
static void attach(struct jvm *jvm, uint64_t time_ns)
{
	struct hotspot_vm *vm = &jvm->hotspot.vm;

	if (jvm->state != VM_STARTING || (jvm->nr_attempts && time_ns < jvm->attempt_ns + RETRY_NS))
		return;
	if (!jvm->nr_attempts++) {
		vm->remote = remote_open(jvm->pid);
		jvm->open_error = vm->remote.fd < 0 ? errno : 0;
	}
	vm->remote.wanted_ns = jvm->attempt_ns = clock_ns(CLOCK_MONOTONIC);
	if (jvm->open_error || jvm->nr_attempts > MAX_ATTEMPTS)
		jvm->state = VM_UNSUPPORTED;
	else
		jvm->state = hotspot_vm_read(vm, jvm->libjvm, &jvm->lacking);
}

static enum foreign_step jvms_step(struct runtime *runtime, struct stack *stack, struct walk *walk)
{
	struct claim_result *result = stack->runtime_data;
	struct jvm *jvm = result->jvm;

	(void)runtime;
	attach(jvm, stack->time_ns);
	if (jvm->state != VM_READY)
		return FOREIGN_DECLINED;
	return hotspot_step(&jvm->hotspot, walk, stack->time_ns, &result->stack);
}

static void jvms_read(struct runtime *runtime, struct stack *stack)
{
	struct claim_result *result = stack->runtime_data;
	struct hotspot_vm *vm = &result->jvm->hotspot.vm;
	uint64_t start = UINT64_MAX, end = 0;

	(void)runtime;
	result->is_refused = result->jvm->state == VM_UNSUPPORTED;
	result->is_ready = result->jvm->state == VM_READY;
	if (!result->is_ready)
		return;
	vector_for_each(heap, &vm->heaps) {
		start = MIN(start, heap->memory.start);
		end = MAX(end, heap->memory.start + heap->memory.size);
	}
	result->code = (struct extent){ start, end - start };
	hotspot_vm_catch_up(vm, stack->time_ns);
	result->unloads_classes =
		vm->unloaded_ns && vm->unloaded_ns + UNLOADING_NS > stack->time_ns;
	result->wants_haste = !vm->unload_counter || result->unloads_classes;
	overlay_cut(&result->stack.overlay, stack->frames.len);
}

/* The reader leaves a refused JVM alone, so its members may be read here. */
static void refuse(struct language *language, struct jvm *jvm)
{
	if (EXCHANGE(jvm->is_refused, true))
		return;
	if (jvm->open_error)
		language_cannot_read(language, "Java", jvm->pid, jvm->open_error);
	else
		diagnose(
			&language->session->diagnostics, "java_unsupported", AFFECTS_SYMBOLS, 1,
			"the JVM of process %d does not describe %s as HotSpot 8 to 25 do, so it has native frames only",
			jvm->pid, jvm->lacking ?: "itself");
}

static void jvms_finish(struct runtime *runtime, struct stack *stack, bool was_read)
{
	struct language *language = &jvms_of_runtime(runtime)->language;
	struct diagnostics *diagnostics = &language->session->diagnostics;
	struct claim_result *result = stack->runtime_data;

	diagnose(
		diagnostics, "java_read_late", AFFECTS_SYMBOLS, !was_read,
		"some stacks have no Java frames, because a process's memory could not be read in time; lower -F");
	if (!was_read)
		return;
	if (result->is_refused)
		refuse(language, result->jvm);
	if (!result->is_ready)
		return;
	result->jvm->code = result->code;
	result->jvm->unloads_classes = result->unloads_classes;
	learn_base(result->jvm, stack);
	if (result->wants_haste)
		stacks_quicken(language->session->stacks);
	diagnose(
		diagnostics, "java_names_in_doubt", AFFECTS_NOTHING, result->stack.has_doubt,
		"these stacks have a Java frame without a name, because classes or code were freed just after the sample");
	diagnose(
		diagnostics, "java_stacks_cut", AFFECTS_NOTHING, stack->ending == ENDING_RUNTIME,
		"these stacks end early, at a frame of the JVM that failed a check or was read after its exit");
	language_finish(language, stack, &result->stack.overlay);
}

static void jvms_release(struct runtime *runtime, void *runtime_data)
{
	struct claim_result *result = runtime_data;

	(void)runtime;
	result->jvm->nr_claims--;
	overlay_release(&result->stack.overlay);
	free(result);
}

static void jvms_free(struct runtime *runtime)
{
	struct jvms *jvms = jvms_of_runtime(runtime);

	vector_for_each(jvm, &jvms->all)
		jvm_free(*jvm);
	vector_release(&jvms->all);
	free(jvms);
}

struct language *hotspot_new(struct session *session, struct notebook *notebook)
{
	static const struct runtime_ops runtime_ops = { .claim = jvms_claim,
							.step = jvms_step,
							.read = jvms_read,
							.finish = jvms_finish,
							.release = jvms_release,
							.free = jvms_free };
	static const struct language_ops ops = { .mapped = jvms_mapped,
						 .ended = jvms_ended,
						 .drained = jvms_drained,
						 .flushed = jvms_flushed };
	struct jvms *jvms = NEW(struct jvms);

	jvms->language = (struct language){ { &runtime_ops }, &ops, session, notebook };
	return &jvms->language;
}
