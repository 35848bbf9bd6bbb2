#pragma once

/* The answer to --help. */
extern const char cgrec_help[];
