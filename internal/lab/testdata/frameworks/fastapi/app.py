"""An order service on FastAPI. BUG selects a fault, or a sound design that resembles one."""

import asyncio
import contextlib
import functools
import itertools
import os
import time

import anyio.to_thread
import asyncpg
from fastapi import BackgroundTasks, FastAPI, Header
from fastapi.responses import StreamingResponse

BUG = os.environ.get("BUG")
detached = set()
orders = itertools.count(1)


@contextlib.asynccontextmanager
async def lifespan(app):
    if BUG == "four-threads":
        anyio.to_thread.current_default_thread_limiter().total_tokens = 4
    # The pool is full from the start, so a leak adds no session to the database.
    app.state.pool = await asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=4, max_size=4)
    yield


app = FastAPI(lifespan=lifespan)


@app.get("/health")
def health():
    return "ok"


@functools.cache
def load_templates():
    time.sleep(0.6)


@app.get("/report")
async def report():
    if BUG == "sound-lazy-import":
        load_templates()
    await anyio.to_thread.run_sync(time.sleep, 0.4)
    return "done"


async def store(key):
    await app.state.pool.execute("insert into orders (key) values ($1) on conflict do nothing", key)


@app.post("/orders", status_code=202)
async def order(background: BackgroundTasks, idempotency_key: str = Header()):
    if BUG == "keeps-a-file-in-twenty" and next(orders) % 20 == 0:
        os.open(__file__, os.O_RDONLY)
    if BUG == "detached-task":
        # Uvicorn waits for background tasks when it stops, but knows nothing of this one.
        detached.add(asyncio.create_task(store(idempotency_key)))
    else:
        background.add_task(store, idempotency_key)


@app.get("/export")
async def export():
    async def lines():
        connection = await app.state.pool.acquire()
        await connection.execute("begin")
        try:
            while True:
                yield "line\n"
                await asyncio.sleep(0.02)
        finally:
            if BUG != "connection-kept":
                # A disconnect cancels this task, and with it any cleanup that is not shielded.
                with anyio.CancelScope(shield=True):
                    await connection.execute("rollback")
                    await app.state.pool.release(connection)

    return StreamingResponse(lines())
