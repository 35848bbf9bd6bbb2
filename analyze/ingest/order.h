/*
 * Puts records into time order.
 *
 * A recorder copies one ring after another, and ends each pass over them with a round. While it
 * copies one ring, the others fill, so a pass can bring records older than some of the pass before,
 * but none older than the newest of the pass before that:
 *
 *	round n - 1:	1 2 3 . 2 4	newest 4
 *	round n:	5 6 . 3 7	now all up to 4 are known, and leave
 *
 * So at most two rounds are held. For a file without rounds, one is ended at MAX_ROUND_BYTES.
 */
#pragma once

#include "base/memory.h"
#include "perfdata/stream.h"

enum { MAX_ROUND_BYTES = 128 << 20 };

typedef void record_handler(void *context, struct record *record);

struct order *order_new(record_handler *handle, void *context);
void order_free(struct order *order);
DEFINE_AUTO(struct order *, order_free)

/*
 * Copies the record. Equal times keep their order. A record with the time 0 leaves before all that
 * were added after it, and otherwise as late as it can.
 */
void order_add(struct order *order, const struct record *record, uint64_t time);
void order_end_round(struct order *order);
/* Lets records leave early, on the recorder's word that none up to this time is still to come. */
void order_settle(struct order *order, uint64_t time);
void order_flush(struct order *order);
