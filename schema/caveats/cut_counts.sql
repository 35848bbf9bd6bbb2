-- Counts that were taken in proportion.
SELECT
    'counts_are_estimates' AS name,
    'counts are estimates where the time window cuts an interval; cgrec --interval sets its length'
    AS line
FROM selected_intervals
WHERE NOT has_sums AND kind = 'count' AND is_cut
LIMIT 1;
