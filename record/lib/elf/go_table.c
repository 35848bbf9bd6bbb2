#include "elf/go_table.h"

#include <endian.h>

#include "base/memory.h"
#include "base/text.h"

static const uint32_t magics[] = {
	[GO_1_2] = 0xfffffffb,
	[GO_1_16] = 0xfffffffa,
	[GO_1_18] = 0xfffffff0,
	[GO_1_20] = 0xfffffff1,
};

/* Words of the runtime's `moduledata`. Go 1.20 put two more before `gofunc`. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_GOFUNC = 38 };
enum { HEADER_TEXT_WORD = 2, HEADER_SIZE = 8, PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };
enum { MAX_CANDIDATES = 16 }; /* of places that look like a table, or like the module's data */

static struct cursor from(struct cursor bytes, uint64_t offset)
{
	cursor_bytes(&bytes, offset, "earlier bytes");
	return bytes;
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
	bytes = from(bytes, offset);
	return cursor_u32(&bytes, "a number");
}

static uint64_t take_word(struct cursor *bytes, size_t size)
{
	return size == 8 ? cursor_u64(bytes, "a word") : cursor_u32(bytes, "a word");
}

/* Texts follow each other, so an offset into the middle of one shows a misreading. */
static const char *text_at(struct cursor texts, uint64_t offset, bool follows_text)
{
	struct cursor rest = from(texts, offset);
	const char *text = cursor_string(&rest, "a name");

	return *text && (!follows_text || !offset || !text[-1]) ? text : NULL;
}

static struct cursor file_part(Elf *elf, uint64_t offset, uint64_t size)
{
	size_t file_size = 0;
	const char *bytes = elf_rawfile(elf, &file_size);
	bool swap = bytes && (bytes[EI_DATA] == ELFDATA2LSB) != (BYTE_ORDER == LITTLE_ENDIAN);
	struct cursor rest = from(cursor_over(bytes, file_size, swap), offset);

	return cursor_narrow(&rest, size, "a part of the file");
}

/* From an address to the end of its segment. */
static struct cursor memory_at(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return from(file_part(elf, segment.p_offset, segment.p_filesz),
				    address - segment.p_vaddr);
	return cursor_over(NULL, 0, false);
}

/* The first relative relocation of the word at `place` or, if that is 0, to `target`. */
static GElf_Rela find_relocation(Elf *elf, uint64_t place, uint64_t target)
{
	GElf_Shdr header;
	GElf_Rela found;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		bool has_some = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA;
		Elf_Data *data = has_some ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &found); i++)
			if (!GELF_R_SYM(found.r_info) &&
			    (place ? found.r_offset == place : (uint64_t)found.r_addend == target))
				return found;
		if (data) /* .rela.dyn comes first */
			break;
	}
	return (GElf_Rela){ 0 };
}

/* In a position-independent program, some linkers leave a pointer to its relocation alone. */
static uint64_t pointer_at(const struct go_table *table, uint64_t address, size_t word)
{
	address += word * table->word_size;

	struct cursor bytes = memory_at(table->elf, address);

	return take_word(&bytes, table->word_size) ?:
		       (uint64_t)find_relocation(table->elf, address, 0).r_addend;
}

static bool is_module(const struct go_table *table, uint64_t address)
{
	return address &&
	       pointer_at(table, address, MODULE_NAMES) == table->address + table->names_offset;
}

/* The module's data is writable, and starts with a pointer to the table. Returns 0 for none. */
static uint64_t find_module(const struct go_table *table)
{
	GElf_Phdr segment;
	int tries = 0;

	for (int i = 0; tries < MAX_CANDIDATES && gelf_getphdr(table->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
			continue;

		struct cursor words = file_part(table->elf, segment.p_offset, segment.p_filesz);
		uint64_t at = segment.p_vaddr;

		for (tries++; cursor_left(&words) && tries < MAX_CANDIDATES;
		     at += table->word_size) {
			if (take_word(&words, table->word_size) != table->address)
				continue;
			if (is_module(table, at))
				return at;
			tries++;
		}
	}

	uint64_t relocated = find_relocation(table->elf, 0, table->address).r_offset;

	return is_module(table, relocated) ? relocated : 0;
}

uint64_t go_table_funcdata_base(const struct go_table *table)
{
	uint64_t module = table->layout >= GO_1_18 ? find_module(table) : 0;

	return module ? pointer_at(table, module, MODULE_GOFUNC + 2 * (table->layout >= GO_1_20)) :
			0;
}

/* Go 1.26 leaves it out of the header. */
static uint64_t find_text(const struct go_table *table)
{
	uint64_t text = pointer_at(table, table->address + HEADER_SIZE, HEADER_TEXT_WORD);
	uint64_t module = text ? 0 : find_module(table);

	return module ? pointer_at(table, module, MODULE_TEXT) : text;
}

static size_t entry_size(const struct go_table *table)
{
	return table->layout >= GO_1_18 ? sizeof(uint32_t) : table->word_size;
}

/* The index has a start and an offset for each function, and then the end of the last. */
static uint64_t index_word(const struct go_table *table, size_t word)
{
	struct cursor rest = from(table->index, word * entry_size(table));

	return take_word(&rest, entry_size(table));
}

static uint64_t start_of(const struct go_table *table, size_t index)
{
	return table->text + index_word(table, 2 * index);
}

static bool is_code(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return segment.p_flags & PF_X;
	return false;
}

static bool read_header(Elf *elf, uint64_t address, struct go_table *table)
{
	struct cursor all = memory_at(elf, address), header = all;
	uint32_t magic = cursor_u32(&header, "the magic number");
	bool has_zeros = !cursor_u16(&header, "padding");

	*table = (struct go_table){ .elf = elf, .address = address };
	while (table->layout < GO_1_20 && magic != magics[table->layout])
		table->layout++;
	table->instruction_size = cursor_u8(&header, "the size of an instruction");
	table->word_size = cursor_u8(&header, "the size of a pointer");
	if (magic != magics[table->layout] || !has_zeros || !table->instruction_size ||
	    table->word_size != (gelf_getclass(elf) == ELFCLASS64 ? 8 : 4))
		return false;

	size_t word = table->word_size;

	table->nr_functions = take_word(&header, word);
	if (table->layout == GO_1_2) {
		table->names = table->values = table->functions = all;
		table->index = header;
	} else {
		cursor_bytes(&header, table->layout >= GO_1_18 ? 2 * word : word, "other words");
		table->names_offset = take_word(&header, word);
		table->names = from(all, table->names_offset);
		table->units = from(all, take_word(&header, word));
		table->files = from(all, take_word(&header, word));
		table->values = from(all, take_word(&header, word));
		table->index = table->functions = from(all, take_word(&header, word));
	}
	return table->nr_functions &&
	       table->nr_functions < cursor_left(&table->index) / (2 * entry_size(table));
}

static bool read_table(Elf *elf, uint64_t address, struct go_table *table)
{
	struct go_function first, last;

	if (!read_header(elf, address, table))
		return false;
	if (table->layout >= GO_1_18)
		table->text = find_text(table);
	return (table->text || table->layout < GO_1_18) && go_function_at(table, 0, &first) &&
	       go_function_at(table, table->nr_functions - 1, &last) && is_code(elf, first.start) &&
	       is_code(elf, last.start);
}

/* An external linker merges the table into another section. */
static bool search_section(Elf *elf, const GElf_Shdr *section, struct go_table *table)
{
	struct cursor words = file_part(elf, section->sh_offset, section->sh_size);
	int tries = 0;

	for (uint64_t at = section->sh_addr; cursor_left(&words); at += sizeof(uint32_t)) {
		if (cursor_u32(&words, "a word") >> 4 != magics[GO_1_18] >> 4 ||
		    !read_header(elf, at, table))
			continue;
		if (read_table(elf, at, table))
			return true;
		if (++tries == MAX_CANDIDATES)
			break;
	}
	return false;
}

bool go_table_find(Elf *elf, struct go_table *table)
{
	GElf_Shdr header, relro = { 0 };
	bool is_go = false;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) < 0)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;

		if (text_equal(name, ".gopclntab") || text_equal(name, ".data.rel.ro.gopclntab"))
			return read_table(elf, header.sh_addr, table);
		if (text_equal(name, ".data.rel.ro"))
			relro = header;
		is_go |= text_equal(name, ".noptrdata");
	}
	return is_go && search_section(elf, &relro, table);
}

bool go_function_at(const struct go_table *table, size_t index, struct go_function *function)
{
	struct cursor body = from(table->functions, index_word(table, 2 * index + 1));

	*function = (struct go_function){ .start = start_of(table, index),
					  .end = start_of(table, index + 1) };
	if (table->text + take_word(&body, entry_size(table)) != function->start)
		return false;
	function->name = text_at(table->names, cursor_u32(&body, "the name"), false);
	cursor_bytes(&body, 2 * sizeof(uint32_t), "arguments and deferreturn");
	function->sp_values = cursor_u32(&body, "pcsp");
	function->file_values = cursor_u32(&body, "pcfile");
	function->line_values = cursor_u32(&body, "pcln");
	if (table->layout >= GO_1_16) {
		function->nr_pcdata = cursor_u32(&body, "npcdata");
		function->unit = cursor_u32(&body, "the compilation unit");
		if (table->layout >= GO_1_20)
			cursor_u32(&body, "the first line");
		cursor_u8(&body, "funcID");
		function->flags = cursor_u8(&body, "the flags");
		cursor_u8(&body, "padding");
		function->nr_funcdata = cursor_u8(&body, "nfuncdata");
		function->tail = body;
	}
	return index < table->nr_functions && function->name && function->start <= function->end &&
	       !cursor_failed(&body);
}

bool go_function_around(const struct go_table *table, uint64_t address,
			struct go_function *function)
{
	size_t low = 0, high = table->nr_functions;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(start_of(table, middle) <= address ? &low : &high) = middle;
	}
	return go_function_at(table, low, function) && function->start <= address &&
	       address < function->end;
}

struct go_values go_values_of(const struct go_table *table, const struct go_function *function,
			      uint32_t values)
{
	return (struct go_values){ .end = function->start,
				   .value = -1,
				   .rest = from(table->values, values ?: UINT64_MAX),
				   .instruction_size = table->instruction_size };
}

static uint32_t take_varint(struct cursor *bytes)
{
	uint32_t number = 0;
	uint8_t byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = cursor_u8(bytes, "a number");
		number |= (uint32_t)(byte & 0x7f) << shift;
	}
	return number;
}

/* Pairs of a zigzag change of the value and a length. Only the first change may be 0. */
bool go_values_next(struct go_values *values)
{
	uint32_t change = take_varint(&values->rest);

	if (EXCHANGE(values->has_begun, true) && !change)
		return false;
	values->value = (uint32_t)values->value + (-(change & 1) ^ change >> 1);
	values->start = values->end;
	values->end += (uint64_t)take_varint(&values->rest) * values->instruction_size;
	return !cursor_failed(&values->rest);
}

int32_t go_value_at(const struct go_table *table, const struct go_function *function,
		    uint32_t values, uint64_t address)
{
	struct go_values walk = go_values_of(table, function, values);

	while (go_values_next(&walk))
		if (address < walk.end)
			return walk.value;
	return -1;
}

static uint32_t pcdata(const struct go_function *function, uint32_t which)
{
	return which < function->nr_pcdata ? u32_at(function->tail, which * sizeof(uint32_t)) : 0;
}

/* Before Go 1.18, funcdata are aligned pointers. Later they are offsets, and all ones for none. */
static struct cursor inline_tree(const struct go_table *table, uint64_t base,
				 const struct go_function *function)
{
	struct cursor funcdata = from(function->tail, function->nr_pcdata * sizeof(uint32_t));

	if (table->layout < GO_1_18)
		cursor_bytes(&funcdata, (funcdata.next - table->functions.next) % table->word_size,
			     "padding");
	cursor_array(&funcdata, FUNCDATA_INLINE_TREE, entry_size(table), "other funcdata");

	uint64_t tree = take_word(&funcdata, entry_size(table));

	if (function->nr_funcdata <= FUNCDATA_INLINE_TREE || (table->layout >= GO_1_18 && !base))
		return cursor_over(NULL, 0, false);
	return memory_at(table->elf, base + tree);
}

bool go_source_at(const struct go_table *table, uint64_t funcdata_base,
		  const struct go_function *function, uint64_t address, struct go_source *source)
{
	int32_t file = go_value_at(table, function, function->file_values, address);
	int32_t line = go_value_at(table, function, function->line_values, address);
	int32_t call = go_value_at(table, function, pcdata(function, PCDATA_INLINE_INDEX), address);

	if (table->layout < GO_1_16 || file < 0 || line < 0)
		return false;

	uint32_t path = u32_at(table->units, ((uint64_t)function->unit + file) * sizeof(uint32_t));

	*source = (struct go_source){ .file = text_at(table->files, path, true), .line = line };
	if (call < 0)
		return true;

	/* An inlinedCall has its name at 12 of 20 bytes, and from Go 1.20 at 4 of 16. */
	struct cursor entry = from(inline_tree(table, funcdata_base, function),
				   table->layout >= GO_1_20 ? call * 16ULL + 4 : call * 20ULL + 12);

	source->inlined_function = text_at(table->names, cursor_u32(&entry, "its name"), true);
	source->call_address = function->start + cursor_u32(&entry, "parentPc");
	/* A call's parent comes before it in the tree. That also shows that the base is right. */
	return source->inlined_function && !cursor_failed(&entry) &&
	       source->call_address < function->end &&
	       go_value_at(table, function, pcdata(function, PCDATA_INLINE_INDEX),
			   source->call_address) < call;
}
