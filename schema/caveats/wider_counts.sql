-- Counts and samples that are of different things.
SELECT
    'counts_cover_whole_cgroups' AS name,
    'the samples are of the recorded processes only, but counts cover whole cgroups' AS line
FROM recordings
WHERE per_process AND recording_id IN (SELECT recording_id FROM selected_counters)
LIMIT 1;
