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
WITH RECURSIVE recreated AS (
    SELECT id_space, path
    FROM owners
    WHERE path IS NOT NULL
    GROUP BY id_space, path
    HAVING min(cgroup_id) != max(cgroup_id)
),

-- A node of the tree is a path, with the id as well where the path has had several.
known AS (
    SELECT
        *,
        coalesce(id_space || rtrim(path, '/') || iif(
            id_space || path IN (SELECT id_space || path FROM recreated), '//' || cgroup_id, ''
        ), identity) AS node
    FROM owners
),

-- Each owner's totals, carried up to the root. Here the root's path is empty.
climb AS (
    SELECT
        k.id_space, k.host, k.recording_id, t.samples, t.period_sum, t.cpu_ns, k.is_idle,
        k.node, k.cgroup_id, k.label, k.parent_key, rtrim(k.path, '/') AS path, NULL AS child
    FROM owner_totals AS t CROSS JOIN known AS k ON t.owner_key = k.owner_key
    UNION ALL
    SELECT
        c.id_space, c.host, c.recording_id, c.samples, c.period_sum, c.cpu_ns, 0,
        k.node, k.cgroup_id, k.label, k.parent_key,
        substr(c.path, 1, length(rtrim(c.path, replace(c.path, '/', ' '))) - 1),
        coalesce(c.node, c.id_space || c.path)
    FROM climb AS c LEFT JOIN known AS k ON c.parent_key = k.owner_key
    WHERE c.path NOT IN ('', coalesce(:cgroup, ''))
),

edges AS (
    SELECT child, max(coalesce(node, id_space || path)) AS parent
    FROM climb
    WHERE child IS NOT NULL
    GROUP BY child
),

nodes AS (
    SELECT
        coalesce(node, id_space || path) AS id,
        path,
        host,
        is_idle,
        min(recording_id) AS recording_id,
        max(cgroup_id) AS cgroup_id,
        max(label) AS label,
        sum(samples) AS total_samples,
        sum(period_sum) AS total_period_sum,
        sum(cpu_ns) AS total_cpu_ns,
        sum(iif(child IS NULL, samples, 0)) AS own_samples,
        sum(iif(child IS NULL, period_sum, 0)) AS own_period_sum,
        sum(iif(child IS NULL, cpu_ns, NULL)) AS own_cpu_ns
    FROM climb
    GROUP BY id
),

-- A parent never ranks below its child, so the first N ranks are a tree too.
ranked AS (
    SELECT
        n.*,
        e.parent,
        row_number() OVER (
            ORDER BY n.total_period_sum DESC, n.total_cpu_ns DESC, n.path, n.id
        ) AS place
    FROM nodes AS n LEFT JOIN edges AS e ON n.id = e.child
),

descent AS (
    SELECT *, 0 AS depth, printf('%08x', place) AS position, nullif(path, '') AS tail
    FROM ranked
    WHERE parent IS NULL
    UNION ALL
    SELECT
        r.*, d.depth + 1, d.position || printf('%08x', r.place), substr(r.path, length(d.path) + 2)
    FROM descent AS d CROSS JOIN ranked AS r ON d.id = r.parent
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
WHERE :limit < 0 OR place <= :limit
ORDER BY position;
