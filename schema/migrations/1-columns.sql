-- Gives a script that carries over the columns that the user added to the two public tables that
-- were made again. Each of those has gained one column. The formula of a generated column is known
-- only as a part of its table's text, so the second result lists those columns, or is NULL.
WITH remade (name, row_key) AS (VALUES ('binaries', 'binary_id'), ('cgroups', 'cgroup_key')),

added AS (
    SELECT
        t.name AS table_name, t.row_key, c.name, c.type, c.dflt_value,
        c.name || iif(
            lower(c.name) IN (SELECT n.name FROM pragma_table_info(t.name) AS n), '_own', ''
        ) AS new_name
    FROM remade AS t CROSS JOIN pragma_table_info('_v1_' || t.name) AS c
    WHERE c.cid >= (SELECT count(*) - 1 FROM pragma_table_info(t.name))
),

steps AS (
    SELECT
        printf(
            'ALTER TABLE %s ADD COLUMN "%w" %s DEFAULT %s; '
            || 'UPDATE %s AS n SET "%w" = o."%w" FROM _v1_%s AS o WHERE o.%s = n.%s;',
            table_name, new_name, type, coalesce(dflt_value, 'NULL'),
            table_name, new_name, name, table_name, row_key, row_key
        ) AS copying
    FROM added
)

SELECT
    coalesce(group_concat(copying, ''), '') || 'DROP TABLE _v1_binaries; DROP TABLE _v1_cgroups',
    (
        SELECT group_concat(printf('%s of %s', c.name, s.sql), '; ')
        FROM remade AS t
        CROSS JOIN pragma_table_xinfo('_v1_' || t.name) AS c
        CROSS JOIN sqlite_schema AS s ON s.name = '_v1_' || t.name
        WHERE c.hidden
    )
FROM steps;
