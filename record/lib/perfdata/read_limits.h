/* What a reader refuses, well above what real files need. docs/loading.md lists these. */
#pragma once

enum {
	MAX_EVENTS = 65536,
	MAX_DATA_FILES = 4096, /* in a --threads directory */
	MAX_SECTION_SIZE = 256 << 20, /* of a feature, or of the tracing data in a pipe */
	MAX_PATH_LEN = 4096,

	/*
	 * What compressed data may expand to: an allowance, and then so much per input byte. perf
	 * reaches 2,000 bytes with the largest stack copies, and 9 records without timestamps.
	 */
	INFLATED_BYTES_ALLOWANCE = 64 << 20,
	INFLATED_BYTES_PER_BYTE = 8192,
	INFLATED_RECORDS_ALLOWANCE = 1 << 20,
	INFLATED_RECORDS_PER_BYTE = 32,
};
