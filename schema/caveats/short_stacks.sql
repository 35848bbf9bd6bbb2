-- A low share of complete stacks.
SELECT
    'samples_without_whole_stack' AS name,
    printf(
        'warning: %sonly %d%% of the stacks reach the root of their thread, so callers are '
        || 'missing; ''cganalyze report stacks'' says why',
        :source || ': ', 100 - 100.0 * sum(short) / sum(samples)
    ) AS line
FROM complete_stacks
HAVING sum(short) > 0.1 * sum(samples);
