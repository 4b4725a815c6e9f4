package shop;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

/** Gets into several kinds of trouble at once, and prints a line when every thread has come to rest. */
public class Incidents {
    static final List<Thread> threads = new ArrayList<>();

    interface Work { void run() throws Exception; }

    static Thread thread(Runnable task, String name) {
        Thread thread = new Thread(task, name);
        synchronized (threads) { threads.add(thread); }
        return thread;
    }

    static void start(int count, Work work) throws Exception {
        for (int i = 0; i < count; i++) {
            thread(() -> { try { work.run(); } catch (Exception e) { throw new IllegalStateException(e); } }, "alone").start();
        }
    }

    static void settle() throws Exception {
        while (threads.stream().anyMatch(t -> t.getState() == Thread.State.RUNNABLE)) Thread.sleep(2);
    }

    static void nap() throws Exception { Thread.sleep(3_600_000); }

    static void transfer(Object from, Object to, CountDownLatch both) throws Exception {
        synchronized (from) {
            both.countDown();
            while (both.getCount() > 0) Thread.onSpinWait();
            synchronized (to) { }
        }
    }

    static void tryBoth(ReentrantLock first, ReentrantLock second, CountDownLatch both) throws Exception {
        first.lock();
        both.countDown();
        while (both.getCount() > 0) Thread.onSpinWait();
        second.tryLock(1, TimeUnit.HOURS);
    }

    static final Object catalog = new Object(), page = new Object();

    static void refresh() throws Exception { synchronized (catalog) { nap(); } }

    static void render() { synchronized (page) { synchronized (catalog) { } } }

    static void admit(Semaphore slots) throws Exception { slots.acquire(); }

    static Object assemble(ExecutorService pool, CountDownLatch all) throws Exception {
        all.countDown();
        while (all.getCount() > 0) Thread.onSpinWait();
        return pool.submit(() -> { }).get();
    }

    static ExecutorService pool(String name, int size) {
        int[] made = {0};
        return Executors.newFixedThreadPool(size, task -> thread(task, name + "-" + ++made[0]));
    }

    public static void main(String[] args) throws Exception {
        Object a = new Object(), b = new Object();
        CountDownLatch monitors = new CountDownLatch(2), timed = new CountDownLatch(2), all = new CountDownLatch(2);
        start(1, () -> transfer(a, b, monitors));
        start(1, () -> transfer(b, a, monitors));
        ReentrantLock c = new ReentrantLock(), d = new ReentrantLock();
        start(1, () -> tryBoth(c, d, timed));
        start(1, () -> tryBoth(d, c, timed));
        start(1, Incidents::refresh);
        settle();
        start(6, Incidents::render);
        Semaphore none = new Semaphore(0);
        start(5, () -> admit(none));
        ExecutorService nested = pool("nested", 2), idle = pool("idle", 40), loop = pool("vert.x-eventloop-thread", 1);
        for (int i = 0; i < 2; i++) nested.submit(() -> assemble(nested, all));
        for (int i = 0; i < 40; i++) idle.submit(() -> { });
        loop.submit(() -> { onEvent(); return null; });
        settle();
        System.out.println("ready");
        nap();
    }

    static void onEvent() throws Exception { Thread.sleep(3_600_000); }
}
