-- The I/O of each cgroup on all devices, and the device that it used most.
CREATE TEMP TABLE io_totals (owner_key INTEGER PRIMARY KEY, rbytes, wbytes, device, device_bytes);

INSERT INTO io_totals
SELECT owner_key, sum(rbytes), sum(wbytes), major || ':' || minor, max(rbytes + wbytes)
FROM (
    SELECT owner_key, major, minor, sum(rbytes) AS rbytes, sum(wbytes) AS wbytes
    FROM io_sums
    GROUP BY owner_key, major, minor
)
GROUP BY owner_key;
