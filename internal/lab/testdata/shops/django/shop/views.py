import itertools
import json
import logging
import os
import secrets
import signal
import time
import uuid
from contextlib import nullcontext
from datetime import timedelta

import requests
from django.db import DatabaseError, OperationalError, close_old_connections, connection
from django.db.models import F, Max
from django.db.transaction import atomic
from django.http import HttpResponse, JsonResponse
from django.urls import path
from django.utils.timezone import now
from django.views.decorators.http import require_http_methods
from psycopg.errors import SerializationFailure

from shop import models

BUGS = os.environ.get("BUGS", "").split(",")
log = logging.getLogger(__name__)
kept_files = []
urlpatterns = []


def bug(name):
    return "all" in BUGS or name in BUGS


def route(method, url):
    def add(view):
        urlpatterns.append(path(url, require_http_methods([method])(view)))
        return view

    return add


def status(code):
    return HttpResponse(status=code)


def execute(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def call(method, url, timeout=0.3, **options):
    requests.request(method, os.environ["UPSTREAM_URL"] + url, timeout=timeout, **options).raise_for_status()


def authenticate(get_response):
    def middleware(request):
        request.data = json.loads(request.body or "{}")
        if request.path not in ("/health", "/login"):
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            session = models.Session.objects.filter(token=token).first()
            if not session:
                return status(401)
            request.user_id = session.user_id
            models.User.objects.filter(id=session.user_id).update(last_seen=now())
        return get_response(request)

    return middleware


@route("GET", "health")
def health(request):
    return status(200)


@route("POST", "login")
def login(request):
    user = models.User.objects.filter(name=request.data["name"]).first()
    if not user:
        return status(401)
    return JsonResponse({"token": models.Session.objects.create(token=secrets.token_hex(16), user=user).token})


@route("POST", "orders")
def order(request):
    with nullcontext() if bug("partial-write") else atomic():
        placed = models.Order.objects.create(user_id=request.user_id, address=request.data["address"])
        models.Line.objects.create(order=placed, sku=request.data["sku"])
    return status(201)


@route("POST", "reviews")
def review(request):
    row = models.Review(stars=request.data["stars"])
    try:
        with atomic():
            row.save()
    except DatabaseError:
        if not (bug("acknowledged-write-lost") and row.id):
            raise
    return status(201)


@route("POST", "credits")
def credit(request):
    try:
        models.Credit.objects.create(cents=request.data["cents"])
    except OperationalError:
        if not bug("ambiguous-commit-retried"):
            raise
        connection.close()
        models.Credit.objects.create(cents=request.data["cents"])
    return status(201)


def announce(message):
    try:
        call("POST", "/parcels", headers={"Idempotency-Key": message.key}, json={"shipment": message.shipment_id})
    except requests.RequestException as error:
        log.error(error)
        return False
    return True


@route("POST", "shipments")
def ship(request):
    with atomic():
        shipment = models.Shipment.objects.create(carrier=request.data["carrier"])
        message = models.Outbox(key=str(uuid.uuid4()), shipment=shipment)
        if not bug("effect-lost"):
            message.save(force_insert=True)
    if bug("effect-lost"):
        announce(message)
    return status(201)


@atomic
def relay_one():
    message = models.Outbox.objects.select_for_update(skip_locked=True).filter(due_at__lte=now()).order_by("due_at").first()
    if not message:
        return False
    if announce(message):
        message.delete()
        return True
    message.attempts += 1
    message.due_at = now() + timedelta(milliseconds=200) * min(message.attempts, 5)
    message.save()
    return False


def relay():
    while True:
        try:
            while relay_one():
                pass
        except Exception as error:
            log.error(error)
            close_old_connections()
        time.sleep(0.1)


@route("POST", "refunds")
def refund(request):
    def claim():
        return models.RefundKey.objects.get_or_create(key=request.headers["Idempotency-Key"])[1]

    claimed_early = bug("retry-refused") and claim()
    with atomic():
        if not claimed_early and not claim():
            return status(409)
        models.Refund.objects.create(cents=request.data["cents"])
    return status(201)


@route("GET", "quote")
def quote(request):
    call("GET", "/rates", timeout=None if bug("no-deadline") else 0.3)
    return status(200)


@route("GET", "tracking")
def track(request):
    for attempt in itertools.count(1):
        try:
            call("GET", "/positions")
            return status(200)
        except requests.HTTPError:
            # A timeout is not tried again, since three of them would outlast the deadline.
            if bug("retry-storm"):
                continue
            if attempt == 3:
                raise
            time.sleep(0.05 * 2**attempt)


@route("POST", "subscribers")
def subscribe(request):
    try:
        models.Subscriber.objects.create(email=request.data["email"])
    except DatabaseError:
        if bug("service-crashed"):
            # Gunicorn would replace a worker that exits alone.
            os.kill(os.getppid(), signal.SIGQUIT)
            os._exit(1)
        raise
    return status(201)


# This has no connection-not-returned, since Django closes a connection that a request leaves in a transaction.
@route("POST", "wishes")
@atomic
def wish(request):
    models.Wish.objects.create(sku=request.data["sku"])
    return status(201)


@route("POST", "stock")
def restock(request):
    stock = models.Stock.objects.get(sku=request.data["sku"])
    stock.quantity += request.data["quantity"]
    if bug("lost-update"):
        stock.save()
        return status(200)
    unchanged = models.Stock.objects.filter(sku=stock.sku, version=stock.version)
    return status(200 if unchanged.update(quantity=stock.quantity, version=stock.version + 1) else 409)


# One courier must stay on duty.
@route("POST", "leave")
def leave(request):
    for attempt in itertools.count(1):
        try:
            with atomic():
                if not bug("write-skew"):
                    execute("set transaction isolation level serializable")
                if not models.Courier.objects.filter(on_duty=True).exclude(id=request.data["courier"]).exists():
                    return status(409)
                models.Courier.objects.filter(id=request.data["courier"]).update(on_duty=False)
            return status(200)
        except OperationalError as error:
            if not isinstance(error.__cause__, SerializationFailure) or attempt == 5:
                raise


@route("POST", "transfers")
@atomic
def transfer(request):
    moves = [(request.data["from"], -request.data["cents"]), (request.data["to"], request.data["cents"])]
    for wallet, cents in moves if bug("database-deadlock") else sorted(moves):
        models.Wallet.objects.filter(id=wallet).update(cents=F("cents") + cents)
    return status(200)


@route("GET", "terms")
def terms(request):
    if bug("leak-per-request"):
        kept_files.append(file := open(__file__, "rb"))
        return JsonResponse({"bytes": len(file.read())})
    with open(__file__, "rb") as file:
        return JsonResponse({"bytes": len(file.read())})


# Receipts are numbered without gaps, which a sequence cannot promise.
@route("POST", "receipts")
@atomic
def receipt(request):
    execute("select pg_advisory_xact_lock(1)")
    models.Receipt.objects.create(number=models.Receipt.objects.aggregate(last=Max("number"))["last"] + 1)
    return status(201)


@route("POST", "exports")
def export(request):
    key, lease = request.headers["Idempotency-Key"], {"locked_until": now() + timedelta(seconds=2)}
    claim, is_new = models.ExportKey.objects.get_or_create(key=key, defaults=lease)
    if claim.done_at:
        return status(200)
    pending = models.ExportKey.objects.filter(key=key, done_at=None)
    if not is_new and not pending.filter(locked_until__lt=now()).update(**lease):
        return status(409)
    with atomic():
        # A holder that outlived its lease may find that its successor has done the work.
        if pending.update(done_at=now()):
            models.Export.objects.create(format=request.data["format"])
    return status(201)


# The provider charges once for each request id, so a retry may call it again.
@route("POST", "payments")
def pay(request):
    key, charge = request.headers["Idempotency-Key"], {"cents": request.data["cents"]}
    call("POST", "/charges", headers={"PayPal-Request-Id": f"pay-{key}"}, json=charge)
    models.Payment.objects.get_or_create(key=key, defaults=charge)
    return status(201)
