import java.lang.management.*;
import java.net.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Stands threads in every kind of wait, and says "ready" when they are all there. */
public class Waits {
  interface Body { void run() throws Exception; }

  static final Object monitor = new Object(), released = new Object();
  static final ReentrantLock left = new ReentrantLock(), right = new ReentrantLock();
  static final CyclicBarrier both = new CyclicBarrier(2);

  static class Slow {
    static { try { Thread.sleep(600_000); } catch (InterruptedException e) { } }
    static void use() { }
  }

  static Thread start(String name, Thread.State state, Body body) throws Exception {
    Thread t = new Thread(() -> { try { body.run(); } catch (Exception e) { } }, name);
    t.setDaemon(true);
    t.start();
    while (state != null && t.getState() != state) Thread.sleep(1);
    return t;
  }

  static void hold() throws Exception { synchronized (monitor) { Thread.sleep(600_000); } }
  static void enter() { synchronized (monitor) { } }
  static void await() throws Exception { synchronized (released) { released.wait(); } }
  static void cross(Lock first, Lock second) throws Exception { first.lock(); both.await(); second.lock(); }

  public static void main(String[] args) throws Exception {
    start("holder", Thread.State.TIMED_WAITING, Waits::hold);
    for (int i = 0; i < 3; i++) start("blocked-" + i, Thread.State.BLOCKED, Waits::enter);
    start("waiter", Thread.State.WAITING, Waits::await);
    start("left", null, () -> cross(left, right));
    start("right", null, () -> cross(right, left));
    start("taker", Thread.State.WAITING, () -> new LinkedBlockingQueue<>().take());
    start("putter", Thread.State.WAITING, () -> new SynchronousQueue<>().put(1));
    start("joiner", Thread.State.WAITING, () -> new CompletableFuture<>().get());
    start("slot", Thread.State.WAITING, () -> new Semaphore(0).acquire());
    start("initialiser", Thread.State.TIMED_WAITING, () -> Slow.use());
    start("user", null, () -> Slow.use());
    ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
    start("reader", null, () -> client.getInputStream().read());
    Executors.newFixedThreadPool(2).submit(() -> { }).get();
    while (!left.hasQueuedThreads() || !right.hasQueuedThreads()) Thread.sleep(1);
    System.out.println("ready");
    while (System.in.read() > 0) {
      for (ThreadInfo t : ManagementFactory.getThreadMXBean().dumpAllThreads(true, true)) System.out.print(t);
      System.out.println("done");
    }
    System.exit(0);
  }
}
