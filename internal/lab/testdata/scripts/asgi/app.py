"""A service on FastAPI. BUG selects a fault, or a sound design that resembles one."""
import asyncio
import os
import time

from fastapi import FastAPI
from fastapi.responses import StreamingResponse

BUG = os.environ["BUG"]
app = FastAPI()
pumps = set()


@app.get("/health")
async def health():
    return "ok"


@app.get("/report")
async def report():
    if BUG == "blocks-the-loop":
        time.sleep(0.3)
    else:
        await asyncio.to_thread(time.sleep, 0.6)
    return "done"


async def pump(news):
    while True:
        news.put_nowait("data: news\n\n")
        await asyncio.sleep(0.5)


@app.get("/events")
async def events():
    async def stream():
        news = asyncio.Queue()
        task = asyncio.create_task(pump(news))
        pumps.add(task)
        task.add_done_callback(pumps.discard)
        try:
            while True:
                yield await news.get()
        finally:
            if BUG != "task-kept":
                task.cancel()

    return StreamingResponse(stream())
