-- I/O in the selected time, of all cgroups: the heaviest user of a disk may be any of them.
CREATE TEMP VIEW io_sums AS
SELECT
    s.owner_key, s.major, s.minor, s.rbytes, s.wbytes
FROM interval_blocks AS g CROSS JOIN _io_sum AS s ON g.segment_id = s.segment_id
UNION ALL
SELECT
    r.owner_key, r.major, r.minor,
    cast(r.rbytes * i.reached + 0.5 AS INTEGER) - cast(r.rbytes * i.skipped + 0.5 AS INTEGER),
    cast(r.wbytes * i.reached + 0.5 AS INTEGER) - cast(r.wbytes * i.skipped + 0.5 AS INTEGER)
FROM resource_intervals AS i
CROSS JOIN _io_row AS r ON r.row_id BETWEEN i.first_row AND i.last_row
WHERE
    i.kind = 'io'
    AND (i.part_id IS NULL OR (i.part_id, r.owner_key) NOT IN (SELECT * FROM doubled_resources));
