-- Stretches of time with their sums, so that a report reads rows only at the edges of its window.
--
--   block      32 segments of one id_space that follow each other in time
--   segment    about a minute of one recording: the unit of summing and deleting
--   slice      a few thousand samples of a segment, or four smaller slices
--
-- In a table of sums, `position` only makes the key unique. Rows may repeat, so group when you sum.

CREATE TABLE _segment (  -- One row per segment or block.
    segment_id INTEGER PRIMARY KEY,
    recording_id INTEGER,  -- NULL for a block, which has only the next four columns.
    parent_id INTEGER,     -- The block that this segment is in.
    is_summed INTEGER NOT NULL,  -- 0 while `follow` adds to it: it has rows, but no sums or slices.
    unix_start_ns INTEGER,       -- start_ns and end_ns on the wall clock, if there is one.
    unix_end_ns INTEGER,
    -- In the recording's time. Every sample has start_ns <= time_ns < end_ns, and every interval
    -- lies within the two. Neighbours may overlap a little. NULL if nothing in it has a time.
    start_ns INTEGER,
    end_ns INTEGER,
    sleep_start_ns INTEGER,  -- The least start_ns in _sleep, which may be far earlier.
    has_untimed INTEGER,     -- 1 if some samples have no time. Its sums then suit no time window.
    first_sample_id INTEGER,
    last_sample_id INTEGER,
    first_context_id INTEGER,
    last_context_id INTEGER
);

CREATE INDEX _segment_by_recording ON _segment (recording_id);
CREATE INDEX _segment_by_end ON _segment (unix_end_ns);
CREATE INDEX _segment_by_parent ON _segment (parent_id, unix_end_ns);

CREATE TABLE _slice (  -- The smallest slices of a summed segment hold each of its samples once.
    segment_id INTEGER,
    slice_id INTEGER,   -- Unique in its segment.
    parent_id INTEGER,  -- The slice that this one is in. NULL: it lies directly in the segment.
    is_leaf INTEGER NOT NULL,
    start_ns INTEGER,  -- As in _segment.
    end_ns INTEGER,
    has_untimed INTEGER NOT NULL,
    first_sample_id INTEGER NOT NULL,
    last_sample_id INTEGER NOT NULL,
    PRIMARY KEY (segment_id, slice_id)
) WITHOUT ROWID;

CREATE TABLE _slice_sum (  -- Samples by slice.
    segment_id INTEGER,
    slice_id INTEGER,
    position INTEGER,
    event_key INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL,
    PRIMARY KEY (segment_id, slice_id, position)
) WITHOUT ROWID;

CREATE TABLE _owner_sum (  -- Samples by segment or block.
    segment_id INTEGER,
    position INTEGER,
    event_key INTEGER NOT NULL,  -- In a block: the owner's first event of this name and unit.
    owner_key INTEGER NOT NULL,
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _function_sum (  -- Samples by segment and sampled function.
    segment_id INTEGER,
    position INTEGER,
    event_key INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    symbol_id INTEGER,  -- NULL for samples without an address.
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _unnamed_sum (  -- Samples by segment and by each file with an unnamed frame in them.
    segment_id INTEGER,
    position INTEGER,
    event_key INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    binary_id INTEGER,              -- One per dso and build_id. NULL where nothing was mapped.
    sample_count INTEGER NOT NULL,  -- These two count the samples whose first frame it is,
    period_sum INTEGER NOT NULL,
    stack_period_sum INTEGER NOT NULL,  -- and this one all that have it anywhere.
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _ending_sum (  -- Samples that have a stack, by segment and by how the stack ends.
    segment_id INTEGER,
    position INTEGER,
    event_key INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    ending TEXT,
    binary_id INTEGER,  -- Of the outermost frame that lies in one. One per dso and build_id.
    sample_count INTEGER NOT NULL,
    period_sum INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _sleep_sum (  -- Sleeps by segment.
    segment_id INTEGER,
    position INTEGER,
    event_key INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    process TEXT,  -- The comm of the main thread, else the thread's own.
    stack_id INTEGER,
    waker_key INTEGER,
    waker_comm TEXT,
    waker_stack_id INTEGER,
    sample_count INTEGER NOT NULL,
    sleep_ns INTEGER NOT NULL,
    count INTEGER,
    max_ns INTEGER,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

-- On a full host nearly every cgroup waits for every other, which is more than `report why` needs.
CREATE TABLE _blame_sum (  -- _wait_sum, with all but an owner's four worst neighbours in one row.
    segment_id INTEGER,
    position INTEGER,
    owner_key INTEGER NOT NULL,
    cause TEXT NOT NULL,
    other_key INTEGER,
    other_comm TEXT,
    wait_ns INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;
