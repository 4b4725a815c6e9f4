import uuid

from django.db import models
from django.utils import timezone


class Table(models.Model):
    class Meta:
        abstract = True
        managed = False

class User(Table):
    name = models.TextField()
    last_seen = models.DateTimeField(null=True)

class Session(Table):
    token = models.TextField(primary_key=True)
    user = models.ForeignKey(User, models.PROTECT)

class Order(Table):
    reference = models.UUIDField(default=uuid.uuid4)
    user = models.ForeignKey(User, models.PROTECT)
    address = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

class Line(Table):
    order = models.ForeignKey(Order, models.PROTECT)
    sku = models.TextField()

class Review(Table):
    stars = models.IntegerField()

class Credit(Table):
    cents = models.IntegerField()

class Shipment(Table):
    carrier = models.TextField()

class Outbox(Table):
    key = models.TextField(primary_key=True)
    shipment = models.ForeignKey(Shipment, models.PROTECT)
    attempts = models.IntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)

class RefundKey(Table):
    key = models.TextField(primary_key=True)

class Refund(Table):
    cents = models.IntegerField()

class Subscriber(Table):
    email = models.TextField()

class Wish(Table):
    sku = models.TextField()

class Stock(Table):
    sku = models.TextField(primary_key=True)
    quantity = models.IntegerField()
    version = models.IntegerField()

class Courier(Table):
    on_duty = models.BooleanField()

class Wallet(Table):
    cents = models.IntegerField()

class Receipt(Table):
    number = models.IntegerField()

class ExportKey(Table):
    key = models.TextField(primary_key=True)
    locked_until = models.DateTimeField()
    done_at = models.DateTimeField(null=True)

class Export(Table):
    format = models.TextField()

class Payment(Table):
    key = models.TextField(primary_key=True)
    cents = models.IntegerField()
