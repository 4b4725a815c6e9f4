import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.http.*;
import java.io.IOException;
import java.sql.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.catalina.startup.Tomcat;

/** The catalogue's profiles on Tomcat and HikariCP. BUG names one, and a comment marks the line that its finding must name. */
public class Depot extends HttpServlet {
  static final String PROFILE = System.getenv("BUG").replace("-fixed", "");
  static final boolean FIXED = System.getenv("BUG").endsWith("-fixed");
  static final long SLOW_MS = 600;

  final ExecutorService shared = Executors.newFixedThreadPool(2), apart = Executors.newFixedThreadPool(2);
  final HikariDataSource pool = new HikariDataSource();
  final Object stock = new Object();
  final ReentrantLock prices = new ReentrantLock();
  final AtomicInteger requests = new AtomicInteger();

  void health() throws Exception {
    switch (PROFILE) {
      case "A" -> shared.submit(() -> { }).get();
      case "A4", "A6" -> { synchronized (stock) { requests.get(); } }
      case "A5" -> lookUp();
      default -> { }
    }
  }

  void slow() throws Exception {
    switch (PROFILE) {
      case "A" -> (FIXED ? apart : shared).submit(this::render).get();
      case "A4" -> refresh();
      case "A5" -> order();
      case "A6" -> { if (FIXED || requests.incrementAndGet() % 2 == 0) reprice(); else restock(); }
      default -> render();
    }
  }

  Void render() throws InterruptedException {
    Thread.sleep(SLOW_MS); // A A4 threads
    return null;
  }

  void refresh() throws Exception {
    if (FIXED) render();
    synchronized (stock) {
      if (!FIXED) render();
    }
  }

  void lookUp() throws SQLException {
    try (Connection c = pool.getConnection(); Statement s = c.createStatement()) { // A5
      s.execute("select 1");
    }
  }

  void order() throws Exception {
    if (FIXED) { render(); lookUp(); }
    try (Connection c = pool.getConnection(); Statement s = c.createStatement()) {
      c.setAutoCommit(false);
      s.execute("select txid_current()");
      if (!FIXED) { render(); lookUp(); }
      c.commit();
    }
  }

  void reprice() throws Exception {
    prices.lock();
    try {
      render();
      synchronized (stock) { requests.get(); } // A6
    } finally {
      prices.unlock();
    }
  }

  void restock() throws Exception {
    synchronized (stock) {
      render();
      prices.lock(); // A6
      prices.unlock();
    }
  }

  void stream(HttpServletResponse response) throws Exception {
    BlockingQueue<String> events = new LinkedBlockingQueue<>();
    // A servlet learns that its client has gone only when a write fails.
    for (String event = "hello"; ; ) {
      response.getOutputStream().println(event == null ? ": still here" : event);
      response.flushBuffer();
      event = FIXED ? events.poll(20, TimeUnit.MILLISECONDS) : events.take(); // C2
    }
  }

  @Override protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
    try {
      switch (request.getRequestURI()) {
        case "/slow" -> slow();
        case "/events" -> stream(response);
        default -> health();
      }
    } catch (Exception e) {
      if (!response.isCommitted()) response.sendError(500);
    }
  }

  public static void main(String[] args) throws Exception {
    Depot depot = new Depot();
    depot.pool.setJdbcUrl(System.getenv("JDBC_URL"));
    depot.pool.setUsername(System.getenv("JDBC_USER"));
    depot.pool.setPassword(System.getenv("JDBC_PASSWORD"));
    depot.pool.setMaximumPoolSize(2);
    if (PROFILE.equals("A5")) depot.lookUp();

    Tomcat tomcat = new Tomcat();
    tomcat.setBaseDir(System.getenv("TMPDIR"));
    tomcat.setPort(Integer.parseInt(System.getenv("PORT")));
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    if (PROFILE.equals("threads")) tomcat.getConnector().setProperty("maxThreads", FIXED ? "8" : "2");
    Tomcat.addServlet(tomcat.addContext("", null), "depot", depot).addMapping("/*");
    tomcat.start();
    tomcat.getServer().await();
  }
}
