/* Recognises what people bring in place of a perf.data. */
#pragma once

#include "base/cursor.h"

enum { FOREIGN_PEEK_SIZE = 4096 };

/* From the first bytes of a file without the magic: what it is, and what to do. */
const char *foreign_file_advice(struct cursor start);
