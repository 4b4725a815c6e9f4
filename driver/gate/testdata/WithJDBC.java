import com.zaxxer.hikari.HikariDataSource;
import java.io.*;
import java.net.URI;
import java.sql.*;
import java.util.*;
import java.util.concurrent.Callable;
import org.postgresql.PGConnection;

public class WithJDBC {
  static final String INSERT = "insert into items values (?, ?)";

  static void attempt(Callable<Object> step) {
    try {
      System.out.println(step.call());
    } catch (Exception e) {
      System.out.println("error " + ((SQLException) e).getSQLState());
    }
  }

  static int update(Connection conn, String sql, Object... values) throws SQLException {
    try (var statement = conn.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
      int rows = statement.executeUpdate();
      for (var notice = statement.getWarnings(); notice != null; notice = notice.getNextWarning()) {
        System.out.println("notice " + notice.getMessage());
      }
      return rows;
    }
  }

  static List<Integer> query(Statement statement, String sql) throws SQLException {
    var values = new ArrayList<Integer>();
    for (var rows = statement.executeQuery(sql); rows.next(); ) values.add(rows.getInt(1));
    return values;
  }

  static void tour(Connection conn, HikariDataSource pool) throws Exception {
    for (int i = 1; i <= 3; i++) System.out.println(update(conn, INSERT, i, "secret " + i));
    conn.setAutoCommit(false);
    update(conn, "update items set name = 'secret''s' where id > -7654");
    var savepoint = conn.setSavepoint();
    update(conn, "insert into notes values (?)", 7654);
    conn.rollback(savepoint);
    conn.commit();
    conn.setAutoCommit(true);
    attempt(() -> update(conn, INSERT, 1, "secret"));
    var statement = conn.createStatement();
    statement.addBatch("insert into items values (4, 'secret')");
    statement.addBatch("insert into notes values (4)");
    System.out.println(Arrays.toString(statement.executeBatch()));
    var pg = conn.unwrap(PGConnection.class);
    pg.getCopyAPI().copyIn("copy items from stdin", new StringReader("5\tsecret\n"));
    pg.getCopyAPI().copyOut("copy items to stdout", System.out);
    update(conn, "listen news");
    update(conn, "notify news, 'secret'");
    System.out.println(pg.getNotifications(0)[0].getParameter());
    conn.setAutoCommit(false);
    statement.setFetchSize(2);
    System.out.println(query(statement, "select id from items order by id"));
    conn.setAutoCommit(true);
    System.out.println(conn.createArrayOf("mood", new String[] {"secret"}) + " " + conn.isValid(0) + " " + conn.getSchema());
    var nap = new Thread(() -> attempt(() -> statement.execute("select pg_sleep(60)")));
    nap.start();
    try (var other = pool.getConnection()) {
      query(other.createStatement(), "select await_nap()");
    }
    statement.cancel();
    nap.join();
    update(conn, "do $$ begin raise notice 'secret'; end $$");
  }

  static void write(Connection conn) throws Exception {
    Callable<Object> count = () -> query(conn.createStatement(), "select count(*) from items").get(0);
    attempt(count);
    conn.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    conn.setAutoCommit(false);
    attempt(count);
    attempt(() -> update(conn, INSERT, 1, "secret"));
    attempt(count);
    attempt(() -> {
      conn.commit();
      return "done";
    });
  }

  public static void main(String[] args) throws Exception {
    for (var lines = new Scanner(System.in); lines.hasNext(); System.out.println("end")) {
      String script = lines.next();
      var url = URI.create(lines.next());
      try (var pool = new HikariDataSource()) {
        pool.setJdbcUrl("jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath() + "?prepareThreshold=2");
        pool.setUsername(url.getUserInfo().split(":")[0]);
        pool.setPassword(url.getUserInfo().split(":")[1]);
        pool.setMaximumPoolSize(2);
        try (var conn = pool.getConnection()) {
          if (script.equals("tour")) tour(conn, pool);
          else write(conn);
        }
      }
    }
  }
}
