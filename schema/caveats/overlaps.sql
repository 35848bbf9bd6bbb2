-- Which recording is used where two have the same facts.
SELECT
    'overlapped' AS name,
    printf(
        'recording %d covers the same cgroups at the same time as recording %d, '
        || 'so only recording %d is used for those%s',
        recording_id, used_id, used_id,
        iif(count(*) OVER () > 1, printf(', and so on for %d pairs', count(*) OVER ()), '')
    ) AS line
FROM duplicates
WHERE owner_key IN (SELECT owner_key FROM selected_owners)
GROUP BY recording_id, used_id
LIMIT 1;
