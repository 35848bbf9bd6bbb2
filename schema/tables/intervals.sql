-- What cgrec measured per interval. A kind of row, as analyze/store/row_kinds.c describes it, has
-- the table _KIND_row, and may have _KIND_sum with its sums by segment or block.

CREATE TABLE _interval (  -- Finds rows by time: one row per note, with the range of its rows.
    segment_id INTEGER,
    kind TEXT,  -- count, wait, throttling and so on.
    first_row INTEGER,
    last_row INTEGER NOT NULL,
    recording_id INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    PRIMARY KEY (segment_id, kind, first_row)
) WITHOUT ROWID;

CREATE TABLE _count_row (  -- Up to four counters of one owner. Read it through _count_value.
    owner_key INTEGER NOT NULL,
    counter_key INTEGER NOT NULL,  -- Of value_0. The others are of the counters after it.
    value_0 INTEGER NOT NULL,      -- As read.
    value_1 INTEGER,
    value_2 INTEGER,
    value_3 INTEGER,
    enabled_ns INTEGER,
    running_ns INTEGER,  -- NULL if it equals enabled_ns. Otherwise the row has one counter,
    scaled INTEGER,      -- and this is its value, scaled up.
    row_id INTEGER PRIMARY KEY
);

CREATE TABLE _count_sum (
    segment_id INTEGER,
    position INTEGER,
    counter_key INTEGER NOT NULL,  -- In a block: the owner's first one of this event and method.
    owner_key INTEGER NOT NULL,
    value INTEGER,  -- NULL if the counter never ran.
    enabled_ns INTEGER,
    running_ns INTEGER,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _wait_row (  -- Read it through _wait_value.
    owner_key INTEGER NOT NULL,
    cause INTEGER NOT NULL,  -- As in enum wait_cause.
    other_key INTEGER,       -- An owner_key.
    wait_ns INTEGER NOT NULL,
    other_comm TEXT,
    row_id INTEGER PRIMARY KEY
);

CREATE TABLE _wait_sum (
    segment_id INTEGER,
    position INTEGER,
    recording_id INTEGER NOT NULL,  -- In a block: the first that has such a row.
    owner_key INTEGER NOT NULL,
    cause TEXT NOT NULL,
    other_key INTEGER,
    wait_ns INTEGER NOT NULL,
    other_comm TEXT,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _wait_bucket_row (  -- Behind the view wait_histogram.
    owner_key INTEGER NOT NULL,
    low_ns INTEGER NOT NULL,
    high_ns INTEGER NOT NULL,
    count INTEGER NOT NULL,
    max_ns INTEGER NOT NULL,
    row_id INTEGER PRIMARY KEY
);

CREATE TABLE _wait_bucket_sum (
    segment_id INTEGER,
    position INTEGER,
    recording_id INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    low_ns INTEGER NOT NULL,
    high_ns INTEGER NOT NULL,
    count INTEGER NOT NULL,
    max_ns INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;

CREATE TABLE _throttling_row (  -- Behind the view throttling.
    owner_key INTEGER NOT NULL,
    quota_ns INTEGER,
    period_ns INTEGER NOT NULL,
    periods INTEGER NOT NULL,
    throttled_periods INTEGER NOT NULL,
    throttled_ns INTEGER NOT NULL,
    row_id INTEGER PRIMARY KEY
);

CREATE TABLE _throttling_sum (
    segment_id INTEGER,
    position INTEGER,
    recording_id INTEGER NOT NULL,
    owner_key INTEGER NOT NULL,
    quota_ns INTEGER,
    period_ns INTEGER NOT NULL,
    periods INTEGER NOT NULL,
    throttled_periods INTEGER NOT NULL,
    throttled_ns INTEGER NOT NULL,
    PRIMARY KEY (segment_id, position)
) WITHOUT ROWID;
