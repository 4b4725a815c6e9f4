package shop;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.FileInputStream;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.*;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.jackson.Jackson2ObjectMapperBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.*;
import org.springframework.web.client.*;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** A shop on Spring Boot, JPA and HikariCP. BUGS lists the bugs to switch on, or is "all". */
@SpringBootApplication(proxyBeanMethods = false)
@EnableScheduling
@RestController
public class Shop implements WebMvcConfigurer, HandlerInterceptor {
  private static final List<String> BUGS = List.of(System.getenv().getOrDefault("BUGS", "").split(","));
  private static final Log log = LogFactory.getLog(Shop.class);

  private final EntityManager db;
  private final EntityManagerFactory factory;
  private final TransactionTemplate tx, serializable;
  private final RestClient upstream = client(300), patientUpstream = client(0);
  private final Queue<FileInputStream> keptFiles = new ConcurrentLinkedQueue<>();

  public static void main(String[] args) {
    // By default HikariCP hands out a connection unchecked if it worked in the last 500 ms.
    System.setProperty("com.zaxxer.hikari.aliveBypassWindowMs", "0");
    SpringApplication.run(Shop.class, args);
  }

  Shop(EntityManagerFactory factory, TransactionTemplate tx) {
    db = SharedEntityManagerCreator.createSharedEntityManager(factory);
    this.factory = factory;
    this.tx = tx;
    serializable = new TransactionTemplate(tx.getTransactionManager());
    serializable.setIsolationLevel(TransactionDefinition.ISOLATION_SERIALIZABLE);
  }

  @Bean
  static Jackson2ObjectMapperBuilderCustomizer bindFields() {
    return builder -> builder.visibility(PropertyAccessor.FIELD, Visibility.ANY);
  }

  private static boolean bug(String name) { return BUGS.contains("all") || BUGS.contains(name); }

  private static ResponseEntity<Void> status(int code) { return ResponseEntity.status(code).build(); }

  private static String sqlState(Exception error) {
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof SQLException sql && sql.getSQLState() != null) return sql.getSQLState();
    }
    return "";
  }

  private static RestClient client(int timeoutMillis) {
    var requests = new SimpleClientHttpRequestFactory();
    requests.setConnectTimeout(timeoutMillis);
    requests.setReadTimeout(timeoutMillis);
    return RestClient.builder().requestFactory(requests).baseUrl(System.getenv("UPSTREAM_URL")).build();
  }

  private void post(String path, String header, String key, Object body) {
    upstream.post().uri(path).header(header, key).contentType(MediaType.APPLICATION_JSON).body(body).retrieve().toBodilessEntity();
  }

  /** Like a repository's save, this joins the caller's transaction or else has its own. */
  private void save(Object entity) { tx.executeWithoutResult(t -> db.persist(entity)); }

  private int update(String sql, Object... values) {
    return tx.execute(t -> {
      var query = db.createNativeQuery(sql);
      for (int i = 0; i < values.length; i++) query.setParameter(i + 1, values[i]);
      return query.executeUpdate();
    });
  }

  @Override
  public void addInterceptors(InterceptorRegistry registry) {
    registry.addInterceptor(this).excludePathPatterns("/health", "/login", "/error");
  }

  @Override
  public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
    var login = db.find(Login.class, Objects.toString(request.getHeader("Authorization"), "").replace("Bearer ", ""));
    if (login == null) {
      response.setStatus(401);
      return false;
    }
    request.setAttribute("user", login.userId);
    update("update shop_user set last_seen = now() where id = ?", login.userId);
    return true;
  }

  @GetMapping("/health")
  String health() { return "ok"; }

  @PostMapping("/login")
  ResponseEntity<?> login(@RequestBody Customer body) {
    var found = db.createQuery("from Customer where name = :name", Customer.class).setParameter("name", body.name).getResultList();
    if (found.isEmpty()) return status(401);
    var login = new Login();
    login.token = UUID.randomUUID().toString();
    login.userId = found.get(0).id;
    save(login);
    return ResponseEntity.ok(Map.of("token", login.token));
  }

  record NewOrder(String sku, Map<String, String> address) {}

  @PostMapping("/orders")
  ResponseEntity<Void> order(@RequestAttribute int user, @RequestBody NewOrder body) {
    var line = new Line();
    line.sku = body.sku;
    line.order = new Purchase();
    line.order.userId = user;
    line.order.address = body.address;
    Runnable store = () -> {
      save(line.order);
      save(line);
    };
    if (bug("partial-write")) store.run();
    else tx.executeWithoutResult(t -> store.run());
    return status(201);
  }

  @PostMapping("/reviews")
  ResponseEntity<Void> review(@RequestBody Review review) {
    try {
      save(review);
    } catch (RuntimeException error) {
      if (!(bug("acknowledged-write-lost") && review.id != null)) throw error;
    }
    return status(201);
  }

  @PostMapping("/credits")
  ResponseEntity<Void> credit(@RequestBody Credit credit) {
    try {
      save(credit);
    } catch (RuntimeException error) {
      // The states of class 08 are those of a broken connection.
      if (!(bug("ambiguous-commit-retried") && sqlState(error).startsWith("08"))) throw error;
      credit.id = null;
      save(credit);
    }
    return status(201);
  }

  private boolean announce(Outbox message) {
    try {
      post("/parcels", "Idempotency-Key", message.key, Map.of("shipment", message.shipmentId));
      return true;
    } catch (RestClientException error) {
      log.warn(error);
      return false;
    }
  }

  @PostMapping("/shipments")
  ResponseEntity<Void> ship(@RequestBody Shipment shipment) {
    var message = new Outbox();
    tx.executeWithoutResult(t -> {
      save(shipment);
      message.shipmentId = shipment.id;
      if (!bug("effect-lost")) save(message);
    });
    if (bug("effect-lost")) announce(message);
    return status(201);
  }

  @Scheduled(fixedDelay = 100)
  void relay() {
    for (boolean more = true; more; ) more = tx.execute(t -> relayOne());
  }

  private boolean relayOne() {
    var due = db.createNativeQuery("select * from shop_outbox where due_at <= now() order by due_at limit 1 for update skip locked", Outbox.class).getResultList();
    if (due.isEmpty()) return false;
    var message = (Outbox) due.get(0);
    boolean sent = announce(message);
    if (sent) db.remove(message);
    else message.dueAt = Instant.now().plusMillis(200L * Math.min(++message.attempts, 5));
    return sent;
  }

  private boolean claim(String key) { return update("insert into shop_refundkey values (?) on conflict do nothing", key) > 0; }

  @PostMapping("/refunds")
  ResponseEntity<Void> refund(@RequestHeader("Idempotency-Key") String key, @RequestBody Refund refund) {
    boolean claimedEarly = bug("retry-refused") && claim(key);
    return tx.execute(t -> {
      if (!claimedEarly && !claim(key)) return status(409);
      save(refund);
      return status(201);
    });
  }

  @GetMapping("/quote")
  void quote() { (bug("no-deadline") ? patientUpstream : upstream).get().uri("/rates").retrieve().toBodilessEntity(); }

  @GetMapping("/tracking")
  void track() throws InterruptedException {
    for (int attempt = 1; ; attempt++) {
      try {
        upstream.get().uri("/positions").retrieve().toBodilessEntity();
        return;
      } catch (HttpServerErrorException error) {
        // A timeout is not tried again, since three of them would outlast the deadline.
        if (bug("retry-storm")) continue;
        if (attempt == 3) throw error;
        Thread.sleep(50L << attempt);
      }
    }
  }

  @PostMapping("/subscribers")
  ResponseEntity<Void> subscribe(@RequestBody Subscriber subscriber) {
    try {
      save(subscriber);
    } catch (RuntimeException error) {
      // System.exit would wait for this very request to end.
      if (bug("service-crashed")) Runtime.getRuntime().halt(1);
      throw error;
    }
    return status(201);
  }

  @PostMapping("/wishes")
  ResponseEntity<Void> wish(@RequestBody Wish wish) {
    if (bug("connection-not-returned")) {
      var own = factory.createEntityManager();
      own.getTransaction().begin();
      own.persist(wish);
      own.getTransaction().commit();
      own.close();
    } else {
      save(wish);
    }
    return status(201);
  }

  @PostMapping("/stock")
  ResponseEntity<Void> restock(@RequestBody Stock delivery) {
    try {
      tx.executeWithoutResult(t -> {
        var stock = db.find(Stock.class, delivery.sku);
        int total = stock.quantity + delivery.quantity;
        if (bug("lost-update")) update("update shop_stock set quantity = ? where sku = ?", total, stock.sku);
        else stock.quantity = total;
      });
    } catch (OptimisticLockingFailureException stale) {
      return status(409);
    }
    return status(200);
  }

  record Leave(int courier) {}

  /** One courier must stay on duty. */
  @PostMapping("/leave")
  ResponseEntity<Void> leave(@RequestBody Leave body) {
    for (int attempt = 1; ; attempt++) {
      try {
        return (bug("write-skew") ? tx : serializable).execute(t -> {
          var others = db.createQuery("select count(*) from Courier where onDuty and id <> :id", Long.class).setParameter("id", body.courier);
          if (others.getSingleResult() == 0) return status(409);
          db.find(Courier.class, body.courier).onDuty = false;
          return status(200);
        });
      } catch (RuntimeException error) {
        if (!sqlState(error).equals("40001") || attempt == 5) throw error;
      }
    }
  }

  record Transfer(int from, int to, int cents) {}
  record Move(int wallet, int cents) {}

  @PostMapping("/transfers")
  void transfer(@RequestBody Transfer body) {
    var moves = Arrays.asList(new Move(body.from, -body.cents), new Move(body.to, body.cents));
    if (!bug("database-deadlock")) moves.sort(Comparator.comparing(Move::wallet));
    tx.executeWithoutResult(t -> moves.forEach(move -> update("update shop_wallet set cents = cents + ? where id = ?", move.cents, move.wallet)));
  }

  @GetMapping("/terms")
  Map<String, Integer> terms() throws IOException {
    var file = new FileInputStream("pom.xml");
    try {
      return Map.of("bytes", file.available());
    } finally {
      if (bug("leak-per-request")) keptFiles.add(file);
      else file.close();
    }
  }

  /** Receipts are numbered without gaps, which a sequence cannot promise. */
  @PostMapping("/receipts")
  ResponseEntity<Void> receipt() {
    tx.executeWithoutResult(t -> {
      db.createNativeQuery("select 1 from pg_advisory_xact_lock(1)").getSingleResult();
      var receipt = new Receipt();
      receipt.number = db.createQuery("select max(number) from Receipt", Integer.class).getSingleResult() + 1;
      save(receipt);
    });
    return status(201);
  }

  @PostMapping("/exports")
  ResponseEntity<Void> export(@RequestHeader("Idempotency-Key") String key, @RequestBody Export export) {
    var lease = """
        insert into shop_exportkey as k values (?, now() + interval '2 s')
        on conflict (key) do update set locked_until = excluded.locked_until where k.done_at is null and k.locked_until < now()""";
    if (update(lease, key) == 0) {
      var done = db.createNativeQuery("select 1 from shop_exportkey where key = ? and done_at is not null").setParameter(1, key);
      return status(done.getResultList().isEmpty() ? 409 : 200);
    }
    tx.executeWithoutResult(t -> {
      // A holder that outlived its lease may find that its successor has done the work.
      if (update("update shop_exportkey set done_at = now() where key = ? and done_at is null", key) > 0) save(export);
    });
    return status(201);
  }

  record Payment(int cents) {}

  /** The provider charges once for each request id, so a retry may call it again. */
  @PostMapping("/payments")
  ResponseEntity<Void> pay(@RequestHeader("Idempotency-Key") String key, @RequestBody Payment payment) {
    post("/charges", "PayPal-Request-Id", "pay-" + key, payment);
    update("insert into shop_payment values (?, ?) on conflict do nothing", key, payment.cents);
    return status(201);
  }
}
