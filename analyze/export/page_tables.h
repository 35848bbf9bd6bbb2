/* The members of the page's data that SQL answers: the statements of page_tables.sql. */
#pragma once

#include "analyze/export/format.h"

/* Keys that page/data.js and page_tables.sql know too. Any other is an owner_key. */
enum { PAGE_IDLE = -1, PAGE_NO_CGROUP = 0 };

/* Writes "NAME":[ROWS], for each. Waits are summed over stretches of `slice_ns`, if it is set. */
int page_tables_write(const struct export_request *request, int64_t slice_ns, struct error *err);

/* Untrusted text, or NULL, as JSON that is safe inside a script element. */
void page_put_text(FILE *out, const char *text);
