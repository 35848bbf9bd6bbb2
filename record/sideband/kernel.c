#include "record/sideband/kernel.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "elf/build_id.h"
#include "elf/vdso.h"
#include "record/sideband/process.h"

DEFINE_AUTO(struct btf *, btf__free)

/* 0 without CAP_SYS_ADMIN. */
static uint64_t code_size_from_iomem(void)
{
	AUTO_FREE char *ranges = file_read(AT_FDCWD, "/proc/iomem", MAX_KERNEL_FILE, NULL);

	for (char *rest = ranges, *line; (line = text_next_item(&rest, "\n"));) {
		uint64_t first = strtoull(line, &line, 16);
		uint64_t last = strtoull(line + (*line == '-'), &line, 16);

		if (last && text_equal(line, " : Kernel code"))
			return last + 1 - first;
	}
	return 0;
}

struct kernel_text kernel_find_text(void)
{
	AUTO(fclose) FILE *symbols = fopen("/proc/kallsyms", "re");
	/* Reading the symbols as far as _etext would double the time that cgrec takes to start. */
	uint64_t size = code_size_from_iomem(), code_start = 0;
	struct kernel_text text = { 0 };
	char line[1024];

	while (symbols && !text.end && fgets(line, sizeof(line), symbols)) {
		char *name;
		uint64_t address = strtoull(line, &name, 16);

		if (text_equal(name, " T _text\n")) {
			text = (struct kernel_text){ "_text", address, 0 };
		} else if (text_equal(name, " T _stext\n")) {
			code_start = address;
			if (!text.symbol)
				text = (struct kernel_text){ "_stext", address, 0 };
		} else if (text_equal(name + strnlen(name, 3), "_etext\n")) {
			text.end = address;
		} else if (size && code_start && address > code_start) {
			text.end = code_start + size;
		}
		if (text.symbol && !text.start)
			break;
	}
	return text.start && text.end ? text : (struct kernel_text){ 0 };
}

static void write_mapping(struct writer *writer, struct mapping mapping, const char *notes)
{
	struct build_id id = build_id_of_notes_file(notes);

	mapping.misc = PERF_RECORD_MISC_KERNEL;
	mapping.body.pid = UINT32_MAX;
	mapping.body.prot = PROT_READ | PROT_EXEC;
	mapping_set_build_id(&mapping, &id);
	writer_synthesize(writer, PERF_RECORD_MMAP2, mapping.misc, &mapping.body,
			  sizeof(mapping.body), mapping.path, 0);
}

struct module {
	const char *name;
	uint64_t start, size;
};

static int compare_modules(const void *a, const void *b)
{
	return COMPARE(((const struct module *)a)->start, ((const struct module *)b)->start);
}

static void describe_modules(struct writer *writer)
{
	AUTO_FREE char *table = file_read(AT_FDCWD, "/proc/modules", MAX_KERNEL_FILE, NULL);
	SCOPED(vector_release) VECTOR(struct module) modules = { 0 };

	/* NAME SIZE USERS DEPENDENTS STATE 0xADDRESS */
	for (char *rest = table, *line; (line = text_next_item(&rest, "\n"));) {
		const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;

		if (address)
			vector_add(&modules, (struct module){ name, strtoull(address, NULL, 16),
							      strtoull(line, NULL, 10) });
	}
	vector_sort(&modules, compare_modules);
	vector_for_each(module, &modules) {
		AUTO_FREE char *path = xasprintf("[%s]", module->name);
		AUTO_FREE char *notes =
			xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module->name);
		struct mapping mapping = { .body = { .start = module->start, .len = module->size },
					   .path = path };

		/* The size includes data, which since Linux 6.4 lies elsewhere. */
		if (module + 1 < modules.items + modules.len)
			mapping.body.len = MIN(module->size, module[1].start - module->start);
		write_mapping(writer, mapping, notes);
	}
}

enum { MAX_BPF_FUNCTIONS = 256 }; /* the kernel's limit for one program */

/* The arrays that the kernel fills in about a program, one entry a function. */
struct bpf_functions {
	uint64_t addresses[MAX_BPF_FUNCTIONS];
	uint32_t sizes[MAX_BPF_FUNCTIONS];
	uint8_t tags[MAX_BPF_FUNCTIONS][BPF_TAG_SIZE];
	struct bpf_func_info types[MAX_BPF_FUNCTIONS];
};

static void describe_bpf_program(struct writer *writer, int fd)
{
	struct bpf_functions functions = { 0 };
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
		.jited_ksyms = (uintptr_t)functions.addresses,
		.nr_jited_func_lens = MAX_BPF_FUNCTIONS,
		.jited_func_lens = (uintptr_t)functions.sizes,
		.nr_prog_tags = MAX_BPF_FUNCTIONS,
		.prog_tags = (uintptr_t)functions.tags,
		.nr_func_info = MAX_BPF_FUNCTIONS,
		.func_info_rec_size = sizeof(*functions.types),
		.func_info = (uintptr_t)functions.types,
	};
	uint32_t info_size = sizeof(info);

	if (bpf_obj_get_info_by_fd(fd, &info, &info_size) < 0)
		return;

	AUTO(btf__free)
	struct btf *btf = info.btf_id ? btf__load_from_kernel_by_id(info.btf_id) : NULL;

	for (size_t i = 0; i < MIN(info.nr_jited_ksyms, MAX_BPF_FUNCTIONS); i++) {
		const struct btf_type *type =
			btf && i < info.nr_func_info ?
				btf__type_by_id(btf, functions.types[i].type_id) :
				NULL;
		const char *name = type ? btf__name_by_offset(btf, type->name_off) : info.name;
		struct {
			uint64_t address;
			uint32_t size;
			uint16_t kind, flags;
		} body = { functions.addresses[i], functions.sizes[i], PERF_RECORD_KSYMBOL_TYPE_BPF,
			   0 };
		char tag[2 * BPF_TAG_SIZE + 1];

		text_hex(tag, functions.tags[i], BPF_TAG_SIZE);

		AUTO_FREE char *symbol = xasprintf("bpf_prog_%s%s%s", tag, *name ? "_" : "", name);

		if (body.address && body.size)
			writer_synthesize(writer, PERF_RECORD_KSYMBOL, 0, &body, sizeof(body),
					  symbol, 0);
	}
}

/* Its mappings come without a build id, which a load on another kernel needs to find its copy. */
static void describe_vdso(struct writer *writer)
{
	size_t size;
	const void *image = vdso_image(&size);
	struct build_id id = build_id_of_image(image, size);
	SCOPED(vector_release) byte_vector pairs = { 0 };

	if (!id.size)
		return;
	note_add_text(&pairs, "path", VDSO_PATH);
	note_add_text(&pairs, "build_id", build_id_text(&id).hex);
	writer_note(writer, NOTE_BUILD_ID, 0, pairs.items, pairs.len);
}

void kernel_describe(const struct kernel_text *text, struct session *session)
{
	describe_vdso(session->writer);
	if (!text->start) {
		diagnose(
			&session->diagnostics, "kernel_addresses_hidden", AFFECTS_SYMBOLS, 1,
			"the kernel hides its addresses, so its functions may have no names; run with "
			"CAP_SYSLOG, and kernel.kptr_restrict below 2");
		return;
	}

	AUTO_FREE char *path = xasprintf(KERNEL_MAP_NAME "%s", text->symbol);
	struct mmap2_body body = { .start = text->start,
				   .len = text->end - text->start,
				   .pgoff = text->start };

	write_mapping(session->writer, (struct mapping){ .body = body, .path = path },
		      KERNEL_NOTES);
	describe_modules(session->writer);
	/* Listing them takes CAP_SYS_ADMIN; without it, only the kernel's symbols name them. */
	for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
		AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);

		if (fd >= 0)
			describe_bpf_program(session->writer, fd);
	}
}
