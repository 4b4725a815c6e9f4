import java.util.concurrent.locks.ReentrantLock;

/** Stands virtual threads at a monitor, at a lock and in a loop. */
public class Virtual {
  static final Object monitor = new Object();
  static final ReentrantLock lock = new ReentrantLock();

  static void hold() { synchronized (monitor) { try { Thread.sleep(600_000); } catch (InterruptedException e) { } } }
  static void enter() { synchronized (monitor) { } }
  static void take() { lock.lock(); }
  static void spin() { while (true) { } }

  public static void main(String[] args) throws Exception {
    lock.lock();
    Thread holder = Thread.startVirtualThread(Virtual::hold);
    while (holder.getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
    for (Runnable body : new Runnable[] {Virtual::enter, Virtual::take, Virtual::spin}) Thread.startVirtualThread(body);
    System.in.read();
  }
}
