#!/bin/sh
# Java services with idle pools: one has a contended monitor, one a contended lock, one only computes.
# shellcheck source=tests/scenarios/incident.sh
. "$(dirname "$0")/incident.sh"

cat >Ledger.java <<'END'
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Ledger {
    static final Object monitor = new Object();
    static final Lock lock = new ReentrantLock();
    static volatile long total;

    static void postEntry(boolean byMonitor) throws Exception {
        if (byMonitor) synchronized (monitor) { total++; } else { lock.lock(); lock.unlock(); }
        Thread.sleep(2);
    }

    static void auditLedger(boolean byMonitor) throws Exception {
        if (byMonitor) synchronized (monitor) { Thread.sleep(50); }
        else { lock.lock(); Thread.sleep(50); lock.unlock(); }
        Thread.sleep(1);
    }

    public static void main(String[] args) throws Exception {
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(32)).prestartAllCoreThreads();
        ExecutorService workers = Executors.newCachedThreadPool();
        boolean byMonitor = args[0].equals("monitor");
        for (int i = 0; i < 4 && !args[0].equals("calm"); i++) {
            boolean audits = i == 0;
            workers.submit(() -> {
                while (true) if (audits) auditLedger(byMonitor); else postEntry(byMonitor);
            });
        }
        if (!args[0].equals("calm")) Thread.sleep(3000);
        else for (long end = System.nanoTime() + 3000000000L; System.nanoTime() < end; ) total++;
        System.exit(0);
    }
}
END
javac Ledger.java

take_precedence
create monitor lock calm
record_why
for name in monitor lock calm; do
	inside $name java Ledger $name
done
stop_recording
