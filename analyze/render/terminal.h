/* What standard output can show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct terminal {
	size_t columns; /* $COLUMNS, else the terminal's; 0 for a file or a pipe */
	size_t lines; /* 0 for a file or a pipe */
	bool colour;
};

struct terminal terminal_of_stdout(void);
