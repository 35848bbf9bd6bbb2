-- Memory against its limit, reclaim, I/O and pressure
--
-- One row per cgroup that was active, and per ancestor. As in the kernel's files, a figure includes
-- the descendants. One that the host lacks is NULL. Cgroups that ran into a limit come first, then
-- those with the most memory. The view `resources` has each interval, figure and device.
--
--   label, cgroup, cgroup_id, host, recording_id
--                     whose line it is, as in `top`
--   memory_bytes      in use when it was last seen
--   peak_bytes        the most at the end of an interval
--   limit_bytes       its own memory.max, or else memory.high, when it was last seen
--   limit_percent     memory_bytes, of that limit
--   swap_bytes        the most in swap
--   limit_hits        how often it reached memory.max or memory.high
--   oom_kills         how many processes were killed for lack of memory
--   reclaimed_pages   pages that were taken from it
--   refaults          pages that it needed again afterwards
--   major_faults      page faults that had to wait for I/O
--   read_bytes, written_bytes
--                     on all devices
--   device            the one that it used most, as major:minor
--   cpu_pressure_ns, memory_pressure_ns, io_pressure_ns
--                     for how long some thread was stalled by a lack of each
--
-- @table host:caption cgroup_id:tiebreak,as=ID recording_id:tiebreak,as=RECORDING label:as=CGROUP
-- @table memory_bytes:as=MEMORY limit_bytes:as=LIMIT limit_hits:as=HITS oom_kills:as=OOM refaults
-- @table read_bytes:as=READ written_bytes:as=WRITTEN memory_pressure_ns:optional,as=MEM_STALL
-- @table io_pressure_ns:optional,as=IO_STALL cpu_pressure_ns:optional,as=CPU_STALL device:optional
-- @table peak_bytes:optional,as=PEAK reclaimed_pages:optional,as=RECLAIMED
-- @rows 100
-- @affects resources cgroups
-- @empty no resources were recorded: record with cgrec --resources
SELECT
    o.label, o.path AS cgroup, o.cgroup_id, o.host, o.recording_id,
    l.memory_bytes, m.peak_bytes, l.limit_bytes,
    100.0 * l.memory_bytes / l.limit_bytes AS limit_percent,
    m.swap_bytes, m.limit_hits, m.oom_kills, m.reclaimed_pages, m.refaults, m.major_faults,
    d.rbytes AS read_bytes, d.wbytes AS written_bytes, d.device,
    m.cpu_pressure_ns, m.memory_pressure_ns, m.io_pressure_ns
FROM selected_owners AS s
CROSS JOIN owners AS o ON s.owner_key = o.owner_key
LEFT JOIN resource_totals AS m ON s.owner_key = m.owner_key
LEFT JOIN io_totals AS d ON s.owner_key = d.owner_key
LEFT JOIN last_memory AS l ON s.owner_key = l.owner_key
WHERE coalesce(m.owner_key, d.owner_key) IS NOT NULL
ORDER BY
    coalesce(m.oom_kills, 0) > 0 DESC, coalesce(m.limit_hits, 0) > 0 DESC, l.memory_bytes DESC,
    d.rbytes + d.wbytes DESC, o.label
LIMIT :limit;
