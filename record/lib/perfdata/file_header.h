/* Reads all of a seekable perf.data but its records. */
#pragma once

#include "perfdata/metadata.h"

struct file_layout {
	bool swap;
	bool is_growing; /* set by the caller: cgrec is writing the file, whose end is still open */
	struct file_section data; /* within the file; to its end if the header does not know */
	bool has_features;
	bool is_damaged; /* `damage` then has the offset and the cause */
	bool lacks_end; /* the damage is that the records break off */
	uint64_t damage_offset;
	struct error damage;
};

/* The magic has been checked. Fails if no record could be understood. */
int file_header_read(int fd, uint64_t file_size, struct metadata *metadata,
		     struct file_layout *layout, struct error *err);
