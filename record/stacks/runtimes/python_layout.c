#include "record/stacks/runtimes/python_layout.h"

#include <string.h>

#include "base/memory.h"

/*
 * One column for each version from 3.8. PUBLISHED(n) is the word with that index in
 * _Py_DebugOffsets. tests/workloads/runtimes/python_offsets.c has the same from the real headers.
 */
#define PUBLISHED(index) (-(index))
#define ROW(member, ...)                                \
	{                                               \
		offsetof(struct python_layout, member), \
		{                                       \
			__VA_ARGS__                     \
		}                                       \
	}

/* clang-format off */
static const struct {
	size_t member;
	int values[NEWEST_PYTHON - OLDEST_PYTHON + 1];
} rows[] = {
	ROW(runtime_interpreters, 32,  32,  32,  40,  40,  PUBLISHED(5),  PUBLISHED(5)),
	ROW(interpreter_next,     0,   0,   0,   0,   0,   PUBLISHED(8),  PUBLISHED(8)),
	ROW(interpreter_threads,  8,   8,   8,   16,  72,  PUBLISHED(9),  PUBLISHED(9)),
	ROW(thread_next,          8,   8,   8,   8,   8,   PUBLISHED(21), PUBLISHED(24)),
	ROW(thread_frame,         24,  24,  24,  56,  56,  PUBLISHED(23), PUBLISHED(26)),
	ROW(thread_id,            176, 176, 176, 152, 136, PUBLISHED(24), PUBLISHED(27)),
	ROW(has_cframe,           0,   0,   0,   1,   1,   0,             0),
	ROW(cframe_frame,         0,   0,   0,   8,   0,   0,             0),
	ROW(frame_previous,       24,  24,  24,  48,  8,   PUBLISHED(29), PUBLISHED(32)),
	ROW(frame_code,           32,  32,  32,  32,  0,   PUBLISHED(30), PUBLISHED(33)),
	ROW(frame_position,       104, 104, 96,  56,  56,  PUBLISHED(31), PUBLISHED(34)),
	ROW(frame_mark,           104, 104, 96,  68,  70,  PUBLISHED(33), PUBLISHED(36)),
	ROW(frame_copy,           0,   0,   0,   0,   0,   0,             PUBLISHED(38)),
	ROW(position_unit,        1,   1,   2,   0,   0,   0,             0),
	ROW(code_file,            104, 104, 104, 112, 112, PUBLISHED(35), PUBLISHED(40)),
	ROW(code_name,            112, 112, 112, 128, 128, PUBLISHED(37), PUBLISHED(42)),
	ROW(code_lines,           120, 120, 120, 136, 136, PUBLISHED(38), PUBLISHED(43)),
	ROW(code_first_line,      40,  40,  40,  72,  68,  PUBLISHED(39), PUBLISHED(44)),
	ROW(code_bytecode,        0,   0,   0,   184, 192, PUBLISHED(43), PUBLISHED(48)),
	ROW(code_copies,          0,   0,   0,   0,   0,   0,             PUBLISHED(49)),
	ROW(object_type,          8,   8,   8,   8,   8,   PUBLISHED(45), PUBLISHED(51)),
	ROW(bytes_size,           16,  16,  16,  16,  16,  PUBLISHED(65), PUBLISHED(75)),
	ROW(bytes_data,           32,  32,  32,  32,  32,  PUBLISHED(66), PUBLISHED(76)),
	ROW(string_state,         32,  32,  32,  32,  32,  PUBLISHED(68), PUBLISHED(78)),
	ROW(string_length,        16,  16,  16,  16,  16,  PUBLISHED(69), PUBLISHED(79)),
	ROW(string_ascii_data,    48,  48,  48,  48,  40,  PUBLISHED(70), PUBLISHED(80)),
};
/* clang-format on */

enum { FIRST_PUBLISHER = 13, FREE_THREADED_WORD = 2, MAX_PUBLISHED_OFFSET = 1 << 20 };

static const char cookie[] = "xdebugpy";

/* The walker reads each object up to one field, so the others must precede that. */
static bool fits_walker(const struct python_layout *layout)
{
	const uint32_t objects[][5] = {
		{ layout->frame_mark, layout->frame_previous, layout->frame_code,
		  layout->frame_position, layout->frame_copy },
		{ layout->code_lines, layout->code_file, layout->code_name,
		  layout->code_first_line },
		{ layout->string_state, layout->string_length, layout->object_type },
	};

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		for (size_t k = 0; k < ARRAY_SIZE(objects[i]); k++)
			if (objects[i][k] > objects[i][0] || objects[i][k] > MAX_PYTHON_FIELD)
				return false;
	return true;
}

bool python_layout_of(unsigned int minor_version, struct remote *remote, uint64_t runtime,
		      struct python_layout *layout)
{
	bool is_free_threaded = false;

	if (minor_version < OLDEST_PYTHON || minor_version > NEWEST_PYTHON)
		return false;
	if (minor_version >= FIRST_PUBLISHER) {
		char found[sizeof(cookie)];

		if (strcmp(remote_text(remote, runtime, found, sizeof(found)), cookie) != 0)
			return false;
		is_free_threaded = remote_u64(remote, runtime + FREE_THREADED_WORD * 8);
	}
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		int value = rows[i].values[minor_version - OLDEST_PYTHON];
		uint64_t offset =
			value < 0 ? remote_u64(remote, runtime - value * 8) : (uint64_t)value;

		if (offset > MAX_PUBLISHED_OFFSET)
			return false;
		*(__u32 *)((char *)layout + rows[i].member) = offset;
	}
	layout->minor_version = minor_version;
	layout->entry = minor_version < 11 ? ENTRY_ALWAYS :
			minor_version < 12 ? ENTRY_FLAG :
					     ENTRY_DUMMY;
	layout->string_wide_data = layout->string_ascii_data + (minor_version < 12 ? 24 : 16);
	layout->string_kind_shift = is_free_threaded && minor_version >= 14 ? 8 : 2;
	return remote_check(remote) && fits_walker(layout);
}
