-- How many stacks are complete, where the others stop, and what to do
--
-- For each cgroup, one row for the stacks that reach the root of their thread, and one for each
-- cause and file at which others stop. The cgroups that lack the most callers come first.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   event             the sampled event
--   complete_percent  of the cgroup's samples whose ending is known, those that reach the root
--   ending            as in `stacks`: root, or why these stacks stop; NULL if that is unknown
--   percent, samples  of the cgroup's samples, those in this row
--   dso, build_id     the file of the outermost frame; NULL for complete stacks
--   remedy            why they stop, and how to get the rest
--
-- @table event:caption host:caption cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING
-- @table label:as=CGROUP complete_percent:as=COMPLETE ending percent:as=SHARE samples
-- @table dso:as=STOPS_IN remedy:below
-- @rows 100
-- @affects samples cgroups
-- @empty no selected sample has a stack
WITH sums AS (
    SELECT
        r.line, s.ending, b.dso, b.build_id,
        max(b.kind) AS kind, max(s.recording_id) AS recording_id, sum(s.samples) AS samples
    FROM ending_sums AS s
    CROSS JOIN report_lines AS r ON s.owner_key = r.owner_key
    LEFT JOIN binaries AS b ON s.binary_id = b.binary_id AND coalesce(s.ending, '') != 'root'
    WHERE NOT r.is_idle
    GROUP BY r.line, s.ending, b.dso, b.build_id
),

shares AS (
    SELECT
        *,
        sum(samples) OVER (PARTITION BY line) AS all_samples,
        sum(iif(ending = 'root', samples, 0)) OVER (PARTITION BY line) AS complete,
        sum(iif(ending != 'root', samples, 0)) OVER (PARTITION BY line) AS short
    FROM sums
)

SELECT
    l.*,
    (SELECT name FROM main_events) AS event,
    100.0 * s.complete / (s.complete + s.short) AS complete_percent,
    s.ending,
    100.0 * s.samples / s.all_samples AS percent,
    s.samples,
    s.dso,
    s.build_id,
    CASE coalesce(s.ending, 'unknown')
        WHEN 'unknown' THEN
            'the recording does not say; cgrec''s default, --call-graph auto, does'
        WHEN 'frame_pointers' THEN coalesce(
            (
                SELECT d.detail FROM diagnostics AS d
                WHERE d.recording_id = s.recording_id AND d.name = 'stacks_by_frame_pointers'
            ),
            'only frame pointers were followed; record with cgrec''s default, --call-graph auto, '
            || 'or build a 32-bit program with -fno-omit-frame-pointer'
        )
        WHEN 'too_deep' THEN
            'the stack has more frames than are kept; --call-graph auto keeps 1,024, and frame '
            || 'pointers are followed as far as the sysctl kernel.perf_event_max_stack says'
        WHEN 'short_copy' THEN
            'the stack is larger than its copy; build it with -fno-omit-frame-pointer. The '
            || 'largest copy is 60 KiB, with --call-graph auto and -F 250'
        WHEN 'no_rule' THEN iif(
            s.kind = 'jit',
            'this JIT code keeps no frame pointers; start its runtime with the option for them, '
            || 'such as Java''s -XX:+PreserveFramePointer',
            'no unwind rule leads out of this code; build it with -fasynchronous-unwind-tables, '
            || 'and give assembly .cfi directives'
        )
        WHEN 'no_file' THEN
            'the file could not be read; ''cganalyze report health'' says why. Run cgrec as root, '
            || 'in the host''s pid namespace'
        WHEN 'behind' THEN 'the unwinder fell behind; lower -F, or give cgrec more CPU time'
        WHEN 'no_mapping' THEN
            'no known code was at the address; that is usual during an exec, or after lost records'
        WHEN 'no_stack' THEN
            'the stack''s page was not in memory, as during a page fault on it; nothing to do'
        WHEN 'runtime' THEN
            'a frame of the language''s runtime failed a check, or the process had exited; '
            || 'for Java, -XX:+PreserveFramePointer with --call-graph fp needs no check'
        WHEN 'thinned' THEN 'in a storm of switches, some sleeps get no stack; narrow it with -G'
    END AS remedy
FROM shares AS s CROSS JOIN line_labels AS l ON s.line = l.rowid
ORDER BY s.short DESC, s.all_samples DESC, l.label, s.line, s.samples DESC, s.ending, s.dso
LIMIT :limit;
