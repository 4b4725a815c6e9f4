"""Has a thread or a task in each state, in two processes, and ends when its input does."""
import asyncio, hashlib, os, queue, socket, sys, threading, time
import sitecustomize

assert sitecustomize.MINE
listener = socket.create_server(("127.0.0.1", 0))
child = os.fork()
lock = threading.Lock()
lock.acquire()


def sleeps():
    time.sleep(max(600, len("secret")))


def enters():
    with lock:
        pass


def acquires():
    lock.acquire(timeout=600)


def takes():
    queue.SimpleQueue().get()


def hashes():
    hashlib.pbkdf2_hmac("sha256", b"secret", b"salt", 1 << 30)


async def ticks():
    await asyncio.sleep(600)
    yield


async def streams():
    async for _ in ticks():
        pass


async def produces():
    full = asyncio.Queue(1)
    while True:
        await full.put("secret")


async def main():
    tasks = [asyncio.create_task(streams()), asyncio.create_task(produces())]
    stop = asyncio.Event()
    asyncio.get_running_loop().add_reader(0, stop.set)
    if child:
        print("ready", flush=True)
    await stop.wait()


for run in [sleeps, enters, acquires, takes] + ([hashes] if child else []):
    threading.Thread(target=run, name="secret", daemon=True).start()
asyncio.run(main())
if child:
    os.wait()
