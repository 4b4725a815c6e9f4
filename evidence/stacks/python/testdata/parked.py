"""Parks threads in the ways that the reader tells apart, and then dumps them as its argument says."""
import asyncio, concurrent.futures, ctypes, faulthandler, http.client, http.server, os, queue, sys, threading, time

lock, slots, full, never = threading.Lock(), threading.Semaphore(0), queue.Queue(1), threading.Event()

def locks():
    with lock: pass
def wants_slot():
    with slots: pass
def produces(): full.put(2)
def consumes(): queue.Queue().get()
def joins(): pool.submit(naps).result()
def naps(): time.sleep(600)
def fetches(port):
    client = http.client.HTTPConnection("127.0.0.1", port)
    client.request("GET", "/")
    client.getresponse()
async def blocks(): never.wait()

class Shop(http.server.BaseHTTPRequestHandler):
    def do_GET(self): never.wait()

lock.acquire()
full.put(1)
pool = concurrent.futures.ThreadPoolExecutor(2, "reports")
idle = concurrent.futures.ThreadPoolExecutor(1)
idle.submit(int)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Shop)
for run, *args in [(locks,), (locks,), (wants_slot,), (produces,), (consumes,), (joins,), (server.serve_forever,), (fetches, server.server_port), (asyncio.run, blocks())]:
    threading.Thread(target=run, args=args, daemon=True).start()
time.sleep(2)
if sys.argv[1] == "dump": faulthandler.dump_traceback()
if sys.argv[1] == "timeout": faulthandler.dump_traceback_later(0.1, exit=True); time.sleep(5)
if sys.argv[1] == "crash": faulthandler.enable(); ctypes.string_at(0)
if sys.argv[1] == "spy":
    ctypes.CDLL(None).prctl(0x59616D61, -1, 0, 0, 0)
    print(flush=True)
    while True: pass
os._exit(0)
