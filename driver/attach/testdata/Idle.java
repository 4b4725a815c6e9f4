/** Waits on a thread that is named after a request, and on a virtual one where there are any. It ends with its input. */
public class Idle {
  static void rest() {
    try { Thread.sleep(600_000); } catch (InterruptedException e) { }
  }

  public static void main(String[] args) throws Exception {
    Thread named = new Thread(Idle::rest, "GET /users/\"zelda\"\n\tat lovelace.x(y)\n?token=hunter2 7");
    named.setDaemon(true);
    named.start();
    if (Runtime.version().feature() >= 21) {
      named = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) Idle::rest);
    }
    while (named.getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
    System.out.println("ready");
    System.in.read();
  }
}
