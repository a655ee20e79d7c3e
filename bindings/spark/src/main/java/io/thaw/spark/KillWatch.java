package io.thaw.spark;

import org.apache.spark.TaskContext;

import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Ends a call into thaw when its task is killed. thaw heeds a thread's interrupt, but by default
 * Spark only sets a flag, and a batch of long documents may take minutes.
 */
final class KillWatch {
    private static final long PERIOD_MILLISECONDS = 100;
    private static final ScheduledExecutorService TIMER =
            Executors.newSingleThreadScheduledExecutor(KillWatch::daemon);

    private final Thread caller = Thread.currentThread();
    private boolean over;
    private boolean interrupted;

    private KillWatch() {}

    /** Spark counts whatever a killed task throws as the kill, not as a failure. */
    static <T> T during(TaskContext task, Supplier<T> call) {
        KillWatch watch = new KillWatch();
        Future<?> checks =
                TIMER.scheduleWithFixedDelay(
                        () -> watch.check(task), 0, PERIOD_MILLISECONDS, TimeUnit.MILLISECONDS);
        try {
            return call.get();
        } finally {
            checks.cancel(false);
            watch.end();
        }
    }

    private synchronized void check(TaskContext task) {
        if (!over && task.isInterrupted()) {
            interrupted = true;
            caller.interrupt();
        }
    }

    /** The interrupt must not reach the task's other code: HDFS's client takes one badly. */
    private synchronized void end() {
        over = true;
        if (interrupted) {
            Thread.interrupted();
        }
    }

    private static Thread daemon(Runnable body) {
        Thread thread = new Thread(body, "thaw-kill-watch");
        thread.setDaemon(true);
        return thread;
    }
}
