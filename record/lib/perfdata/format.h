/* The parts of the perf.data format that <linux/perf_event.h> does not define. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC 0x32454c4946524550ULL /* "PERFILE2" in a little-endian file */
#define PERF_MAGIC_LEGACY "PERFFILE"

enum {
	MAX_RECORD_SIZE = UINT16_MAX,
	MAX_BUILD_ID_SIZE = 20,
	NR_FEATURE_BITS = 256,
	PIPE_HEADER_SIZE = 16, /* the magic and this size; records follow */
};

struct file_section {
	uint64_t offset, size;
};

/* The feature table, one file_section per set bit, follows the data section. */
struct file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_size; /* of one entry: the attr, then the section of its ids */
	struct file_section attrs, data, event_types;
	uint64_t features[NR_FEATURE_BITS / 64];
};

/* Kernel records newer than the oldest headers we build with, then those that tools write. */
enum record_type {
	RECORD_CALLCHAIN_DEFERRED = 22,

	RECORD_FIRST_TOOL_TYPE = 64, /* from here on, records have no sample_id trailer */
	RECORD_HEADER_ATTR = 64,
	RECORD_HEADER_EVENT_TYPE = 65,
	RECORD_HEADER_TRACING_DATA = 66,
	RECORD_HEADER_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_AUXTRACE_ERROR = 72,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_HEADER_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
	RECORD_BPF_METADATA = 84,

	RECORD_SIMPLEPERF_EVENT_ID = 32774,
	RECORD_SIMPLEPERF_TRACING_DATA = 32777,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_GROUP_DESC = 17,
	FEATURE_STAT = 19,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_CLOCKID = 23,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_LAST_KNOWN = 34,
	FEATURE_SIMPLEPERF_META_INFO = 129,
};

enum event_update_kind {
	EVENT_UPDATE_UNIT,
	EVENT_UPDATE_SCALE,
	EVENT_UPDATE_NAME,
	EVENT_UPDATE_CPUS
};

enum { COMPRESSION_ZSTD = 1 };

#define MISC_BUILD_ID_SIZE (1 << 15) /* a build-id entry states its length */
#define MISC_LOST_SAMPLES_FILTERED (1 << 15) /* a BPF filter dropped them on purpose */

/* In a call chain: the next entry is no address, but the cookie of a deferred user chain. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

#define TRACING_DATA_MAGIC "\x17\x08\x44tracing"
#define KERNEL_MAP_NAME "[kernel.kallsyms]" /* followed by the symbol whose address is in pgoff */
#define OFFCPU_EVENT_NAME "offcpu-time"

struct build_id {
	uint8_t size; /* 0 if unknown */
	uint8_t bytes[MAX_BUILD_ID_SIZE];
};
