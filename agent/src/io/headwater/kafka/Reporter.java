package io.headwater.kafka;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * The daemon thread that sends an application's events. While the outbox has no room, new offsets gather in
 * the topics, whose memory is bounded.
 */
final class Reporter implements Runnable {
    private static final long TICK_MILLIS = 1_000;
    private static final long CLOSING_MILLIS = 500;

    private final Application application;
    private final Destination destination;
    private final Outbox outbox;
    private final long intervalMillis;
    private final CountDownLatch exiting = new CountDownLatch(1);
    private volatile Events events;
    private long reportedAt = System.nanoTime();
    private boolean hasEnded;

    private Reporter(Application application, Destination destination) {
        this.application = application;
        this.destination = destination;
        outbox = new Outbox(application.settings);
        intervalMillis = Math.max(10, application.settings.millis("interval.ms", 30_000));
    }

    static void start(Application application, Destination destination) {
        Reporter reporter = new Reporter(application, destination);
        Thread thread = new Thread(reporter, "headwater-reporter");
        thread.setDaemon(true);
        long waitMillis = application.settings.millis("exit.wait.ms", 2_000);
        if (waitMillis > 0) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> reporter.finish(thread, waitMillis), "headwater-exit"));
        }
        thread.start();
    }

    /** The application's own shutdown hook may still be flushing its producer, so that is given a moment. */
    private void finish(Thread thread, long waitMillis) {
        long closing = Math.min(CLOSING_MILLIS, waitMillis / 2);
        try {
            application.awaitClosed(closing);
            // Here, since the other thread may be waiting for a destination that does not answer.
            boolean hasMore = outbox.isOnDisk() && events != null;
            while (hasMore) {
                hasMore = takeClosingEvent();
            }
            exiting.countDown();
            thread.join(waitMillis - closing);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void run() {
        try {
            events = new Events(application);
            long tick = Math.min(TICK_MILLIS, intervalMillis);
            long pause = tick;
            while (!exiting.await(pause, TimeUnit.MILLISECONDS)) {
                takeEventIfDue();
                pause = outbox.sendTo(destination) ? tick : Math.min(pause * 2, intervalMillis);
            }
            do {
                outbox.sendTo(destination);
            } while (takeClosingEvent());
        } catch (InterruptedException | RuntimeException | LinkageError | OutOfMemoryError error) {
            // Left uncaught, it would reach the application's default handler, which may end the process.
            Log.warn("reporting has stopped: " + error.getClass().getName());
        }
    }

    private synchronized void takeEventIfDue() {
        boolean due = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - reportedAt) >= intervalMillis;
        if (!hasEnded && outbox.hasRoom() && (events.hasNewTopics() || due && events.hasStarted())) {
            outbox.add(events.next(false));
            reportedAt = System.nanoTime();
        }
    }

    /** Whether there was one: a report of new topics, or else the last. */
    private synchronized boolean takeClosingEvent() {
        if (hasEnded || !outbox.hasRoom() || !events.hasNewTopics() && !events.hasStarted()) {
            return false;
        }
        hasEnded = !events.hasNewTopics();
        outbox.add(events.next(hasEnded));
        return true;
    }
}
