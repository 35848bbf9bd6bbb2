/*
 * libFuzzer's way into the readers of Python and HotSpot. An input is either an image of a
 * process's memory, or a message about a Python code object.
 *
 * With IMAGE_OF="PID MODULE SP" it reads that process instead, and prints what it has read as an
 * image. runtime_seeds.py makes the seeds so.
 */
#include "record/stacks/runtimes/hotspot_step.h"
#include "record/stacks/runtimes/python_codes.h"
#include "record/stacks/runtimes/python_probe.h"
#include "record/stacks/runtimes/python_sleepers.h"

enum { PIECE_SIZE = 1024, STACK_WORDS = 512, MAX_STEPS = 16 };

struct image {
	uint64_t module, sp;
	struct piece {
		uint64_t address;
		unsigned char bytes[PIECE_SIZE];
	} pieces[];
};

/* The linker sends the readers' calls of pread() here. */
ssize_t __wrap_pread64(int fd, void *bytes, size_t size, off_t address);
ssize_t __real_pread64(int fd, void *bytes, size_t size, off_t address);
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

static struct map pieces = { .value_size = sizeof(const unsigned char *) }; /* by address */

ssize_t __wrap_pread64(int fd, void *bytes, size_t size, off_t address)
{
	uint64_t offset = (uint64_t)address % PIECE_SIZE;
	struct piece piece = { .address = address - offset };
	bool added;

	if (fd >= 0) {
		map_get_u64(&pieces, piece.address, &added);
		if (added &&
		    __real_pread64(fd, piece.bytes, PIECE_SIZE, piece.address) == PIECE_SIZE)
			fwrite(&piece, sizeof(piece), 1, stdout);
		return __real_pread64(fd, bytes, size, address);
	}

	const unsigned char *const *found = map_find_u64(&pieces, piece.address);

	if (!found || offset + size > PIECE_SIZE)
		return -1;
	memcpy(bytes, *found + offset, size);
	return size;
}

/* Takes a word of the stack for the address of code, and those around it for registers. */
static void walk_from(struct hotspot *hotspot, const struct stack_copy *copy, size_t index,
		      bool was_interrupted)
{
	const uint64_t *words = copy->bytes;
	const struct thread_state thread = { .copy = *copy };
	SCOPED(vector_release) frame_vector frames = { 0 };
	struct walk walk = { .thread = &thread,
			     .frames = &frames,
			     .registers.ip = words[index],
			     .was_interrupted = was_interrupted };
	struct java_stack stack = { 0 };

	for (unsigned int number = 0; number <= X86_R13; number++)
		register_set(&walk.registers, number, words[(index + number) % STACK_WORDS]);
	register_set(&walk.registers, X86_RSP, copy->address + (index + 1) * sizeof(*words));
	register_set(&walk.registers, X86_RBP, words[index - 1]);
	for (int i = 0; i < MAX_STEPS; i++, walk.was_interrupted = false) {
		vector_add(&frames, (struct walked_frame){ .address = walk.registers.ip });
		if (hotspot_step(hotspot, &walk, 0, &stack) != FOREIGN_STEPPED)
			break;
	}
	overlay_release(&stack.overlay);
}

static void read_process(struct remote remote, uint64_t module_address, uint64_t sp)
{
	struct hotspot hotspot;
	struct python_program program;
	SCOPED(python_sleepers_release) struct python_sleepers sleepers = { 0 };
	struct module module;
	uint64_t words[STACK_WORDS];
	const char *lacking;

	hotspot_init(&hotspot, remote);
	if (module_find(&module, &hotspot.vm.remote, module_address) &&
	    python_probe(&module, &program) == PYTHON_FOUND)
		python_sleepers_read(&sleepers, &hotspot.vm.remote, &program);
	if (hotspot_vm_read(&hotspot.vm, module_address, &lacking) == VM_READY &&
	    remote_read(&hotspot.vm.remote, sp, words, sizeof(words)))
		for (size_t i = 2; i < 2 * (size_t)STACK_WORDS; i++)
			walk_from(&hotspot, &(struct stack_copy){ sp, words, sizeof(words) }, i / 2,
				  i % 2);
	hotspot_release(&hotspot);
}

static void read_code(const struct python_code_message *message, size_t size)
{
	SCOPED(python_codes_clear) struct python_codes codes = python_codes_empty();
	SCOPED(overlay_release) struct overlay overlay = { 0 };
	struct {
		struct python_stack_message head;
		struct python_frame frame;
	} stack = { { .nr_frames = 1 }, { message->fingerprint, message->fingerprint, 0 } };

	python_codes_add(&codes, message, size);
	python_codes_resolve(&codes, &stack.head, &overlay);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	AUTO_FREE struct image *image = xmemdup(input, size);

	if (size < sizeof(*image) + sizeof(struct piece)) {
		if (size >= sizeof(struct python_code_message))
			read_code((const void *)image, size);
		return 0;
	}
	for (size_t i = 0; i < (size - sizeof(*image)) / sizeof(struct piece); i++)
		*(const unsigned char **)map_get_u64(&pieces, image->pieces[i].address, NULL) =
			image->pieces[i].bytes;
	read_process((struct remote){ .fd = -1 }, image->module, image->sp);
	map_clear(&pieces);
	return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	char *words = getenv("IMAGE_OF");

	(void)argc;
	(void)argv;
	if (!words)
		return 0;

	pid_t pid = strtol(words, &words, 0);
	struct image head;

	head.module = strtoull(words, &words, 0);
	head.sp = strtoull(words, &words, 0);
	fwrite(&head, sizeof(head), 1, stdout);
	read_process(remote_open(pid), head.module, head.sp);
	exit(EXIT_SUCCESS);
}
