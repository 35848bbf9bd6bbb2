-- The cgroup hierarchy, with each cgroup's own and total share
--
-- One row per cgroup that ran and per ancestor, each below its parent and the heaviest first. An
-- ancestor that the file does not name is known from the paths below it, and has no id. Idle time
-- and ids without a path stand beside the root. --limit keeps the heaviest rows.
--
--   label, cgroup, cgroup_id, is_idle, host, recording_id
--                     whose line it is, as in `top`
--   depth             0 at the top
--   name              the short name, else the last part of the path
--   event, unit       the sampled event, and the unit of its periods
--   total_percent, total_samples, total_period_sum, total_cpu_ns
--                     of the cgroup and all below it; see `top`
--   own_percent, own_samples, own_period_sum, own_cpu_ns
--                     of the cgroup alone
--
-- @table event:caption total_percent:bar,as=TOTAL own_percent:as=OWN total_samples:as=SAMPLES
-- @table total_period_sum:optional total_cpu_ns:as=CPU host:caption
-- @table cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING name:indent,as=CGROUP
-- @affects samples cgroups counts
-- @empty the recording has neither samples nor counts
WITH RECURSIVE top AS (SELECT coalesce(cgroup, '') AS path FROM filters),

recreated AS (
    SELECT owner_key, '//' || cgroup_id AS suffix
    FROM owners
    WHERE id_space || path IN (
        SELECT id_space || path FROM owners
        GROUP BY id_space || path
        HAVING min(cgroup_id) != max(cgroup_id)
    )
),

-- From here on, the root's path is empty.
own AS (
    SELECT
        o.id_space, o.host, o.recording_id, t.samples, t.period_sum, t.cpu_ns,
        o.owner_key, o.parent_key, rtrim(o.path, '/') AS path
    FROM owner_totals AS t CROSS JOIN owners AS o ON t.owner_key = o.owner_key
),

-- The totals, carried up to the root. Siblings set out as one row, which has no place itself.
climb AS (
    SELECT
        id_space, host, min(recording_id) AS recording_id,
        sum(samples) AS samples, sum(period_sum) AS period_sum, sum(cpu_ns) AS cpu_ns,
        NULL AS owner_key, parent_key, path, NULL AS is_own
    FROM own
    WHERE path NOT IN ('', (SELECT path FROM top))
    GROUP BY id_space, coalesce(parent_key, path)
    UNION ALL
    SELECT
        c.id_space, c.host, c.recording_id, c.samples, c.period_sum, c.cpu_ns,
        c.parent_key, g.parent_key,
        substr(c.path, 1, length(rtrim(c.path, replace(c.path, '/', ' '))) - 1), 0
    FROM climb AS c LEFT JOIN _owner AS g ON c.parent_key = g.owner_key
    WHERE c.path NOT IN ('', (SELECT path FROM top))
),

-- A node of the tree is a path, with the id as well where the path has had several.
nodes AS (
    SELECT
        coalesce(
            s.id_space || s.path || coalesce(r.suffix, ''), s.id_space || ' ' || o.label
        ) AS id,
        iif(
            s.path IN ('', (SELECT path FROM top)),
            NULL,
            s.id_space || substr(s.path, 1, length(rtrim(s.path, replace(s.path, '/', ' '))) - 1)
            || coalesce(max(p.suffix), '')
        ) AS parent,
        s.path,
        s.host,
        coalesce(o.is_idle, 0) AS is_idle,
        min(s.recording_id) AS recording_id,
        max(o.cgroup_id) AS cgroup_id,
        max(o.label) AS label,
        sum(s.samples) AS total_samples,
        sum(s.period_sum) AS total_period_sum,
        sum(s.cpu_ns) AS total_cpu_ns,
        sum(s.is_own * s.samples) AS own_samples,
        sum(s.is_own * s.period_sum) AS own_period_sum,
        sum(iif(s.is_own, s.cpu_ns, NULL)) AS own_cpu_ns
    FROM (
        SELECT *, 1 AS is_own FROM own
        UNION ALL
        SELECT * FROM climb WHERE NOT is_own
    ) AS s
    LEFT JOIN owners AS o ON s.owner_key = o.owner_key
    LEFT JOIN recreated AS r ON s.owner_key = r.owner_key
    LEFT JOIN recreated AS p ON s.parent_key = p.owner_key
    GROUP BY id
),

-- A parent never ranks below its child, so the first N ranks are a tree too.
shown AS (
    SELECT *
    FROM (
        SELECT
            *,
            row_number() OVER (ORDER BY total_period_sum DESC, total_cpu_ns DESC, path, id) AS place
        FROM nodes
    )
    WHERE :limit < 0 OR place <= :limit
),

descent AS (
    SELECT *, 0 AS depth, printf('%08x', place) AS position, nullif(path, '') AS tail
    FROM shown
    WHERE parent IS NULL
    UNION ALL
    SELECT
        r.*, d.depth + 1, d.position || printf('%08x', r.place), substr(r.path, length(d.path) + 2)
    FROM descent AS d CROSS JOIN shown AS r ON d.id = r.parent
)

SELECT
    coalesce(label, nullif(path, ''), '/') AS label,
    iif(path = '', '/', path) AS cgroup,
    cgroup_id,
    is_idle,
    host,
    recording_id,
    depth,
    coalesce(nullif(label, path), tail, '/') AS name,
    (SELECT name FROM main_events) AS event,
    (SELECT unit FROM main_events) AS unit,
    100.0 * total_period_sum / (SELECT total(period_sum) FROM owner_totals) AS total_percent,
    total_samples,
    total_period_sum,
    total_cpu_ns,
    100.0 * own_period_sum / (SELECT total(period_sum) FROM owner_totals) AS own_percent,
    own_samples,
    own_period_sum,
    own_cpu_ns
FROM descent
ORDER BY position;
