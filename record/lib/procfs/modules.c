#include "procfs/modules.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/vector.h"

char *procfs_modules(void)
{
	AUTO_FREE char *table = file_read(AT_FDCWD, "/proc/modules", MAX_KERNEL_FILE, NULL);
	byte_vector list = { 0 };

	for (char *rest = table, *line; (line = text_next_item(&rest, "\n"));) {
		const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
		AUTO_FREE char *entry = xasprintf(
			"%s %llu%s\n", name, address ? strtoull(line, NULL, 10) : 0, address ?: "");

		vector_append(&list, entry, strlen(entry));
	}
	vector_add(&list, '\0');
	return list.items;
}
