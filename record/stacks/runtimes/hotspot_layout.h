/*
 * What not every HotSpot publishes about its memory. A JDK ships no headers for it, so the tests
 * check these by their effect: the names and lines in programs of known shape, for each version.
 */
#pragma once

/* An interpreted frame on x86-64, in bytes below rbp. */
enum { SENDER_SP_SLOT = 8, METHOD_SLOT = 24, BYTECODE_SLOT = 64, BYTECODE_SLOT_OF_JDK_8 = 56 };

/* The tags of a constant pool: where their array has its bytes, and the tag of a text. */
enum { FIRST_TAG = 4, TAG_UTF8 = 1 };

/* A flag of a ConstMethod. */
enum { HAS_LINE_TABLE = 1 };

/* The counters that jstat reads: offsets in their head, and in each entry. */
enum { COUNTERS_FIRST = 24, COUNTERS_COUNT = 28, COUNTER_NAME = 4, COUNTER_DATA = 16 };
