-- Why a thread sleeps, told by the functions in its stack. See schema/store/classify_sleeps.sql.

CREATE TABLE sleep_reasons (  -- The first rule that matches a frame decides. With none: other.
    rule INTEGER PRIMARY KEY,
    -- kernel, native, java: any frame of that kind. python: the innermost Python frame.
    -- interpreter: a function of the C library that CPython itself called, for a Python frame.
    kind TEXT NOT NULL,
    function TEXT NOT NULL,  -- A GLOB pattern,
    file TEXT NOT NULL,      -- and one for the path of the binary, or of the Python source.
    reason TEXT NOT NULL,
    detail TEXT NOT NULL,
    idle INTEGER  -- 1: the thread has no work. 0: its work is held up. NULL: it could be either.
);

-- Each line has patterns with spaces between them. One may end in @ and a pattern for the file.
WITH lines (reason, detail, idle, kind, patterns) AS (
    VALUES
    -- For the stacks of wakers: a task that breaks a sleep off is not what the sleep was for.
    ('other', 'sends a signal', NULL, 'kernel', 'signal_wake_up* complete_signal zap_other_thr*'),

    -- These can interrupt any other wait, so they come first.
    ('frozen', 'freezer', 0, 'kernel', '__refrigerator do_freezer_trap*'),
    ('frozen', 'stopped', 0, 'kernel', 'do_signal_stop* ptrace_stop* do_jobctl_trap*'),
    ('memory', 'out of memory', 0, 'kernel', 'out_of_memory mem_cgroup_oom* mem_cgroup_out_of_*'),
    ('memory', 'reclaim', 0, 'kernel', '*try_to_free_*pages* shrink_node* reclaim_throttle'),
    ('memory', 'reclaim', 0, 'kernel', '*mem_cgroup_handle_over_high throttle_direct_reclaim'),
    ('memory', 'compaction', 0, 'kernel', 'try_to_compact_pages *migration_entry_wait*'),
    ('memory', 'swap', 0, 'kernel', 'do_swap_page shmem_swapin*'),
    ('memory', 'userfaultfd', 0, 'kernel', 'handle_userfault'),
    ('lock', 'file lock', 0, 'kernel', '*locks_lock_*_wait *_lock_inode_wait *do_lock_file_wait*'),
    ('lock', 'file lock', 0, 'kernel', '*sys_flock fcntl_setlk* __break_lease'),
    ('lock', 'kernel lock', 0, 'kernel', 'mutex_lock* __mutex_lock* down_read* down_write*'),
    ('lock', 'kernel lock', 0, 'kernel', 'rwsem_down_* percpu_rwsem_wait *percpu_down_*'),
    ('lock', 'kernel lock', 0, 'kernel', '__lock_sock __vma_start_write* __vma_enter_locked*'),
    ('lock', 'mutex', 0, 'kernel', 'futex_lock_pi*'),

    -- Waits for asynchronous I/O may go through io_schedule(), whether or not any is under way.
    ('poll', 'asynchronous I/O', 1, 'kernel', 'io_cqring_wait* read_events* *_getevents'),
    ('network', 'network file system', 0, 'kernel', 'rpc_wait_bit_killable nfs_wait_*'),
    ('disk', 'FUSE', 0, 'kernel', 'request_wait_answer fuse_simple_request __fuse_simple_request'),
    ('disk', 'fsync', 0, 'kernel', '*_fsync *_fsync_range *_fdatasync *_sync_file *sys_msync'),
    ('disk', 'fsync', 0, 'kernel', 'ksys_sync sync_filesystem* sync_file_range'),
    ('disk', 'too many dirty pages', 0, 'kernel', 'balance_dirty_pages*'),
    ('disk', 'journal', 0, 'kernel', 'jbd2_* wait_transaction_* xlog_* xfs_log_force*'),
    ('disk', 'journal', 0, 'kernel', 'wait_current_trans* btrfs_commit_transaction'),
    ('disk', 'read', 0, 'kernel', 'filemap_read filemap_fault filemap_get_pages page_cache_*ra*'),
    ('disk', 'read', 0, 'kernel', 'filemap_splice_read generic_file_buffered_read*'),
    ('disk', 'direct I/O', 0, 'kernel', '*iomap_dio_rw *blkdev_direct_IO* *blockdev_direct_IO'),
    ('disk', 'metadata', 0, 'kernel', '*_bread* ext4_read_bh* __ext4_find_entry *_get_inode_loc'),
    ('disk', 'I/O', 0, 'kernel', 'io_schedule* *_io_schedule* submit_bio_wait xfs_buf_iowait'),
    ('disk', 'I/O', 0, 'kernel', 'folio_wait_* wait_on_page_* __wait_on_buffer'),

    ('pipe', 'pipe is full', 0, 'kernel', '*pipe_write pipe_wait_writable wait_for_space'),
    ('pipe', 'pipe read', NULL, 'kernel', '*pipe_read pipe_wait_readable'),
    ('pipe', 'no other end', 1, 'kernel', 'fifo_open'),
    ('pipe', 'terminal is full', 0, 'kernel', 'n_tty_write'),
    ('pipe', 'terminal read', 1, 'kernel', 'n_tty_read'),
    ('network', 'accept', 1, 'kernel', 'inet_csk_accept unix_accept'),
    ('network', 'connect', 0, 'kernel', '*inet_stream_connect unix_wait_for_peer'),
    ('network', 'socket is full', 0, 'kernel', 'sk_stream_wait_memory sock_alloc_send_pskb'),
    ('network', 'socket read', NULL, 'kernel', 'sk_wait_data unix_stream_read_generic'),
    ('network', 'socket read', NULL, 'kernel', '__skb_wait_for_more_packets'),
    ('child', 'child process', 1, 'kernel', 'do_wait kernel_wait4 kernel_waitid'),
    ('child', 'vfork', NULL, 'kernel', 'kernel_clone _do_fork'),
    ('other', 'core dump', 0, 'kernel', 'do_coredump vfs_coredump coredump_task_exit'),
    ('other', 'exit', NULL, 'kernel', 'do_exit do_group_exit'),
    ('other', 'deferred work', NULL, 'kernel', 'task_work_run'),
    -- What is left of its sleeps is do_freezer_trap(), which is usually inlined.
    ('frozen', 'freezer', 0, 'kernel', 'get_signal'),

    -- To the kernel, the rest are a futex, a poll or a timer. The library knows what for.
    ('lock', 'Python GIL', 0, 'native', 'take_gil* PyEval_RestoreThread PyEval_AcquireThread'),
    ('lock', 'Python GIL', 0, 'interpreter', '*pthread_cond_*wait*'),
    ('child', 'thread', 1, 'python', '*_wait_for_tstate_lock@*/threading.py *join@*/threading.py'),
    ('child', 'thread', 1, 'python', '_shutdown@*/threading.py'),
    ('poll', 'condition variable', 1, 'python', '*wait@*/threading.py'),
    ('poll', 'queue', 1, 'python', '_worker@*/futures/thread.py *@*/multiprocessing/pool.py'),
    ('poll', 'queue', 1, 'native', '*@*/_queue.cpython-* _queue_SimpleQueue_get*'),
    ('network', 'socket read', NULL, 'python', '*readinto@*/socket.py *read@*/ssl.py'),
    ('lock', 'Python lock', 0, 'interpreter', '*sem_*wait*'),

    ('poll', 'condition variable', 1, 'java', 'java.util.concurrent.locks.*ConditionObject.await*'),
    ('poll', 'condition variable', 1, 'java', 'java.lang.Object.wait*'),
    ('lock', 'Java lock', 0, 'java', 'java.util.concurrent.locks.*Lock.lock*'),
    ('lock', 'Java lock', 0, 'java', 'java.util.concurrent.locks.StampedLock.acquire*'),
    ('lock', 'Java monitor', 0, 'native', 'ObjectMonitor::enter* ObjectMonitor::EnterI*'),
    ('lock', 'safepoint', 0, 'native', 'SafepointSynchronize::block* VMThread::wait_until_exec*'),
    ('timer', 'sleep', 1, 'java', 'java.lang.Thread.sleep*'),
    ('network', 'socket read', NULL, 'java', 'sun.nio.ch.NioSocketImpl.*[rR]ead'),
    ('network', 'socket read', NULL, 'java', 'java.net.SocketInputStream.read'),

    -- Only threads sleep in the kernel. A goroutine that waits for a sync.Mutex is not seen.
    ('lock', 'mutex', 0, 'native', 'runtime.lock2'),
    ('poll', 'parked thread', 1, 'native', 'runtime.notesleep runtime.notetsleep*'),

    ('lock', 'mutex', 0, 'native', '*pthread_mutex_*lock* *lll_lock_wait* mtx_*lock __lock'),
    ('lock', 'read-write lock', 0, 'native', '*pthread_rwlock_*lock*'),
    ('lock', 'mutex', 0, 'native', '*std::sys::*::lock_contended* *parking_lot::*::lock_*slow*'),
    ('lock', 'read-write lock', 0, 'native', '*std::sys::*RwLock*::*_contended*'),
    ('lock', 'mutex', 0, 'native', 'absl::*Mutex::LockSlow*'),
    -- Some programs build their locks on a semaphore or a poll, and say so in the function's name.
    ('lock', 'application lock', 0, 'native', '*LockAcquire *LockAcquire[A-Z]* *AcquireLock'),
    ('lock', 'application lock', 0, 'native', 'lock_wait_* *BusyHandler'),
    ('lock', 'application lock', 0, 'native', 'lock_acquire *_lock_acquire *acquire_lock'),

    ('child', 'thread', 1, 'native', '*pthread_*join* thrd_join'),
    ('poll', 'condition variable', 1, 'native', '*pthread_cond_*wait* cnd_*wait'),
    ('poll', 'condition variable', 1, 'native', '*std::*Condvar*::wait* absl::*CondVar::Wait*'),
    ('poll', 'condition variable', 1, 'native', '*parking_lot::condvar::* g_cond_wait*'),
    ('poll', 'parked thread', 1, 'native', '*std::thread::*::park* std::thread::park*'),
    ('poll', 'parked thread', 1, 'native', '*std::*Parker*::park*'),
    ('poll', 'future', 1, 'native', 'std::__atomic_futex_unsigned_base::*'),
    ('poll', 'semaphore', 1, 'native', 'sem_*wait *_sem_*wait*'),
    ('poll', 'barrier', 1, 'native', '*pthread_barrier_wait *@*/libgomp.so*'),

    ('poll', 'epoll', 1, 'kernel', 'ep_poll do_epoll_*wait*'),
    ('poll', 'poll or select', 1, 'kernel', 'do_sys_poll do_select core_sys_select'),
    ('poll', 'event', 1, 'kernel', 'eventfd_read inotify_read fanotify_read fuse_dev_do_read*'),
    ('poll', 'event', 1, 'kernel', 'devkmsg_read do_msgrcv do_mq_timedreceive'),
    ('poll', 'signal', 1, 'kernel', '*sigtimedwait* *sigsuspend* signalfd_read* *sys_pause'),
    ('timer', 'sleep', 1, 'kernel', '*nanosleep* timerfd_read*'),
    ('other', 'futex', NULL, 'kernel', '*futex_wait* do_futex'),
    ('other', 'System V semaphore', NULL, 'kernel', '*do_semtimedop')
)

INSERT INTO sleep_reasons (kind, function, file, reason, detail, idle)
SELECT
    l.kind,
    substr(p.value, 1, instr(p.value || '@', '@') - 1),
    iif(instr(p.value, '@'), substr(p.value, instr(p.value, '@') + 1), '*'),
    l.reason,
    l.detail,
    l.idle
FROM lines AS l CROSS JOIN json_each('["' || replace(l.patterns, ' ', '","') || '"]') AS p;
