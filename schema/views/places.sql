-- Which function of a stack belongs to the program, and not to the C library or the runtime.

-- A layer is kernel, libc, interpreter, runtime or program. Look it up by symbol_id.
CREATE VIEW _symbol_layer AS
WITH described AS (
    SELECT y.symbol_id, y.kind, coalesce(y.name, '') AS name, coalesce(b.dso, '') AS dso
    FROM _symbol AS y LEFT JOIN binaries AS b ON y.binary_id = b.binary_id
),

layered AS (
    SELECT
        *,
        CASE
            WHEN kind = 'kernel' OR name = '[truncated]' OR name || dso = '' THEN 'kernel'
            WHEN kind = 'python'
                THEN iif(
                    glob('<frozen *', dso)
                    OR (glob('*/lib*/python3.*/*', dso) AND NOT glob('*-packages/*', dso)),
                    'runtime', 'program'
                )
            WHEN kind IN ('java', 'jit')
                THEN iif(
                    substr(name, 1, instr(name, '.')) IN ('java.', 'jdk.', 'sun.'),
                    'runtime', 'program'
                )
            WHEN glob('*/libc[.-]*', dso) OR glob('*/libpthread[.-]*', dso)
                OR glob('*/ld-*.so*', dso)
                OR dso = '[vdso]' OR glob('*pthread_*', name) OR glob('*lll_lock_*', name)
                THEN 'libc'
            WHEN glob('*python3*', substr(dso, length(rtrim(dso, replace(dso, '/', '')))))
                THEN 'interpreter'
            WHEN glob('*/lib-dynload/*', dso) OR glob('*/libjvm.so', dso)
                OR glob('*/libjava.so', dso) OR glob('*/libnio.so', dso) OR glob('*/libnet.so', dso)
                OR glob('*/libjli.so', dso) OR glob('*/libnode.so*', dso) OR glob('*/bin/node', dso)
                OR glob('*/libuv.so*', dso) OR glob('*/libstdc++.*', dso) OR glob('*/libc++.*', dso)
                OR glob('__gthread_*', name) OR glob('*@plt', name)
                -- The standard libraries of Go, then of C++ and Rust.
                OR substr(name, 1, instr(replace(name, '/', '.'), '.') - 1)
                IN ('runtime', 'syscall', 'internal', 'os', 'sync', 'time', 'net', 'io', 'bufio')
                OR substr(ltrim(name, '<'), 1, instr(ltrim(name, '<'), '::') - 1)
                IN ('std', 'core', 'alloc')
                THEN 'runtime'
            ELSE 'program'
        END AS layer
    FROM described
)

SELECT *, name != '' AND kind IS NOT 'jit' AND layer = 'program' AS is_own FROM layered;

-- The innermost function of the program, a named one if it has any; else the runtime's, else the C
-- library's. Look stacks up by stack_id.
CREATE VIEW _stack_place AS
SELECT
    k.stack_id,
    coalesce(
        (
            SELECT y.symbol_id
            FROM json_each(k.frames) AS j
            CROSS JOIN _frame AS f ON j.value = f.frame_id
            CROSS JOIN _symbol_layer AS y ON f.symbol_id = y.symbol_id
            WHERE y.is_own
        ),
        (
            SELECT y.symbol_id
            FROM json_each(k.frames) AS j
            CROSS JOIN _frame AS f ON j.value = f.frame_id
            CROSS JOIN _symbol_layer AS y ON f.symbol_id = y.symbol_id
            WHERE y.layer != 'kernel'
            -- Beside frames of Python or Java, JIT code is the runtime's.
            ORDER BY
                y.kind IN ('python', 'java') DESC, y.layer != 'program', y.name = '',
                y.layer = 'libc', j.key
        )
    ) AS symbol_id
FROM _stack_list AS k;
