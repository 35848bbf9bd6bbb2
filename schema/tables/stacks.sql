-- Stacks, frames and symbols. Consecutive recordings share them: see analyze/store/dictionary.h.
--
-- In the large tables, the columns that a load can usually leave out come last, the key among them:
-- SQLite copies each value once less if an INSERT names a table's first columns, in order.

CREATE TABLE _stack (  -- One row per distinct stack.
    frame_id INTEGER,  -- The sampled instruction; never an inlined frame.
    twig TEXT,         -- The few frame ids after the first, each after a comma.
    -- The signatures of the symbols in the first frame and the twig, or-ed. A function is not among
    -- them unless all bits of its own signature are set here.
    signature INTEGER NOT NULL,
    trunk_id INTEGER,      -- The rest of the frames, if there are more.
    ending TEXT,           -- root, or why it stops short. NULL if that is unknown.
    innermost_id INTEGER,  -- The first frame. NULL: frame_id.
    stack_id INTEGER PRIMARY KEY
);

CREATE TABLE _trunk (  -- Outer frames that stacks share.
    frames TEXT,                 -- Frame ids, each after a comma, innermost first.
    signature INTEGER NOT NULL,  -- As in _stack, of these frames.
    trunk_id INTEGER PRIMARY KEY
);

CREATE TABLE _frame (  -- One row per place in a binary, and per function inlined there.
    symbol_id INTEGER NOT NULL,
    "offset" INTEGER,
    inlined INTEGER NOT NULL,
    file TEXT,
    line INTEGER,
    frame_id INTEGER PRIMARY KEY
);

CREATE TABLE _symbol (  -- One row per function, named or not, and one for the rest of each binary.
    symbol_id INTEGER PRIMARY KEY,
    binary_id INTEGER,  -- In one of the recordings that use it. NULL if nothing was mapped there.
    name TEXT,
    kind TEXT,               -- kernel, native, python, java or jit.
    function_start INTEGER,  -- The offset at which an unnamed function begins.
    -- Two bits, equal for equal names. All unnamed symbols have the signature 1.
    signature INTEGER NOT NULL
);

CREATE TABLE _usage (  -- Which rows of one of these four tables a recording uses.
    recording_id INTEGER,
    table_name TEXT,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    bits BLOB,  -- One per id from first_id on, lowest first. NULL: all of them, and not shared.
    PRIMARY KEY (recording_id, table_name)
) WITHOUT ROWID;

CREATE TABLE _stack_wait (  -- What a thread that sleeps in this stack waits for.
    stack_id INTEGER PRIMARY KEY,
    reason TEXT,
    detail TEXT,
    idle INTEGER,
    symbol_id INTEGER
);
