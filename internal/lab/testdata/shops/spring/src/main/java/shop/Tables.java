package shop;

import jakarta.persistence.*;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.type.SqlTypes;

@MappedSuperclass
abstract class Numbered { @Id @GeneratedValue(strategy = GenerationType.IDENTITY) Integer id; }

@Entity @Table(name = "shop_user")
class Customer extends Numbered { String name; Instant lastSeen; }

@Entity @Table(name = "shop_session")
class Login { @Id String token; int userId; }

@Entity @Table(name = "shop_order")
class Purchase extends Numbered {
  UUID reference = UUID.randomUUID();
  int userId;
  @JdbcTypeCode(SqlTypes.JSON) Map<String, String> address;
  Instant createdAt = Instant.now();
}

@Entity @Table(name = "shop_line")
class Line extends Numbered { @ManyToOne Purchase order; String sku; }

@Entity @Table(name = "shop_review")
class Review extends Numbered { int stars; }

@Entity @Table(name = "shop_credit")
class Credit extends Numbered { int cents; }

@Entity @Table(name = "shop_shipment")
class Shipment extends Numbered { String carrier; }

@Entity @Table(name = "shop_outbox")
class Outbox { @Id String key = UUID.randomUUID().toString(); int shipmentId; int attempts; Instant dueAt = Instant.now(); }

@Entity @Table(name = "shop_refund")
class Refund extends Numbered { int cents; }

@Entity @Table(name = "shop_subscriber")
class Subscriber extends Numbered { String email; }

@Entity @Table(name = "shop_wish")
class Wish extends Numbered { String sku; }

@Entity @Table(name = "shop_stock")
class Stock { @Id String sku; int quantity; @Version int version; }

@Entity @Table(name = "shop_courier")
class Courier extends Numbered { boolean onDuty; }

@Entity @Table(name = "shop_receipt")
class Receipt extends Numbered { int number; }

@Entity @Table(name = "shop_export")
class Export extends Numbered { String format; }
