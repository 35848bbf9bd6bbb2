#pragma once

/* /proc/modules without the use counts, which change all the time. The caller frees it. */
char *procfs_modules(void);
