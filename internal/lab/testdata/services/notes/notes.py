"""Notes is a test service on Python's standard library and psql. $BUG plants a bug."""

import http.server
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

BUG = os.environ.get("BUG", "")
DSN = os.environ["NOTES_DSN"]
stopping = threading.Event()
downloads = set()


def insert(key, text):
    dedup = "null" if BUG == "no-dedup" else ":'key'"
    subprocess.run(
        ["psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", "-v", f"key={key}", "-v", f"text={text}", DSN],
        input=f"insert into notes values (:'key', :'text', {dedup}) on conflict do nothing;",
        text=True,
        check=True,
    )


class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status):
        self.send_response(status)
        self.end_headers()

    def do_GET(self):
        if self.path == "/search":
            time.sleep(0.8)
        self.reply(200)
        if self.path == "/download":
            self.download()

    def do_POST(self):
        note = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        insert(note["key"], note["text"])
        self.reply(200)

    def download(self):
        scratch = tempfile.TemporaryFile()
        downloads.add(scratch)
        try:
            while not stopping.is_set():
                self.wfile.write(b"a note\n" * 512)
                time.sleep(0.005)
        except OSError:
            if BUG == "file-left-open":
                return
        downloads.remove(scratch)
        scratch.close()


class Server(http.server.ThreadingHTTPServer):
    daemon_threads = BUG == "daemon-threads"


def main():
    if BUG == "prints-dsn":
        print("connecting to", DSN, flush=True)
    kind = http.server.HTTPServer if BUG == "one-thread" else Server
    with kind(("127.0.0.1", int(sys.argv[1])), Handler) as server:
        if BUG != "no-signal-handler":
            signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        server.timeout = 0.05
        while not stopping.is_set():
            server.handle_request()


main()
