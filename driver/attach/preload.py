"""diaglab puts this on a service's PYTHONPATH as sitecustomize. It answers each connection to a socket beside it with the
process's threads and asyncio tasks, in py-spy's form. It writes names from the code, and never a value.

Until the first dump it imports only modules written in C, so that start-up stays quick and gevent can still patch the others.
"""
import os
import sys

HERE = os.path.dirname(__file__)
FOLDER = os.path.dirname(HERE)


class Dumper:
    """Writes the stacks of this process. It runs on a thread of its own, which it leaves out."""

    def __init__(self, main, sleep):
        self.main, self.sleep = main, sleep
        self.files, self.calls, self.numbers, self.asleep, self.count = {}, {}, {}, {}, 0

    def dump(self, own, directory):
        self.directory, self.earlier, self.numbers = directory, self.numbers, {}
        threads = sys._current_frames()
        del threads[own]
        known = dict(getattr(sys.modules.get("threading"), "_active", {}))
        # Everything is read before the states are, which lets the other threads run.
        found = [self.thread(ident, frame, known.get(ident)) for ident, frame in threads.items()]
        tasks = [line for task in self.tasks(threads) for line in self.task(task)]
        busy = self.computing({number: frame for number, _, frame, call, _ in found if call})
        lines = ["Process %d: python" % os.getpid(), "Python v%d.%d.%d (preload)" % sys.version_info[:3], ""]
        for number, name, _, call, stack in found:
            lines += ['Thread %d (%s): "%s"' % (number, "idle" if call and number not in busy else "active", name)] + stack
        return "\n".join(lines + tasks + [""])

    def thread(self, ident, top, thread):
        number = os.getpid() if ident == self.main else getattr(thread, "native_id", None) or self.number(ident)
        call, frame = self.call(top), top
        stack = ["    %s (<built-in>)" % call] if call else []
        while frame:
            stack.append(self.frame(frame))
            frame = frame.f_back
        # A name that the service chose may hold a user's data.
        name = "MainThread" if ident == self.main else getattr(thread, "name", "")
        if not name.startswith(("MainThread", "ThreadPoolExecutor-", "asyncio_", "AnyIO worker thread")):
            name = "Thread"
        return number, name, top, call, stack

    def number(self, key):
        """Gives a number that lasts as long as the key, and that no thread or other process has."""
        if key not in self.earlier:
            self.count += 1
        self.numbers[key] = self.earlier.get(key) or os.getpid() * 10**9 + self.count
        return self.numbers[key]

    def frame(self, frame, name=None):
        code = frame.f_code
        return "    %s (%s:%d)" % (name or getattr(code, "co_qualname", code.co_name), self.file(code.co_filename), frame.f_lineno or 0)

    def file(self, path):
        if path not in self.files:
            self.files[path] = self.shorten(path)
        return self.files[path]

    def shorten(self, path):
        if path.startswith("<"):
            return path if path.startswith("<frozen ") else "<string>"
        path = os.path.abspath(path)
        for packages in ("/site-packages/", "/dist-packages/"):
            if packages in path:
                return "site-packages/" + path.rpartition(packages)[2]
        if not path.endswith(".py") and "/bin/" in path:
            return "bin/" + os.path.basename(path)
        for root, short in [(os.path.dirname(os.__file__), "lib/python3/"), (self.directory, ""), (os.path.realpath(self.directory), "")]:
            if path.startswith(root + "/"):
                return short + path[len(root) + 1:]
        root = os.path.dirname(path)
        while root != "/" and os.path.exists(root + "/__init__.py"):
            root = os.path.dirname(root)
        return os.path.relpath(path, root)

    def call(self, frame):
        """Names the call into C that a thread's innermost frame is making, or returns None if it is making none."""
        key = frame.f_code, frame.f_lasti
        if key not in self.calls:
            self.calls[key] = callee(*key)
        return self.calls[key]

    def computing(self, frames):
        """Finds the threads whose call into C is no wait. One that has not run since it was last seen waiting still waits."""
        def progress(number):
            return processor_time(number), frames[number].f_lasti, id(frames[number].f_code)

        before = {number: progress(number) for number in frames}
        stirred = [number for number in frames if before[number] != self.asleep.get(number)]
        if stirred and sys.platform != "linux":
            self.sleep(0.001)
        busy = {number for number in stirred if is_runnable(number)}
        busy.update(number for number in stirred if progress(number) != before[number])
        self.asleep = {number: was for number, was in before.items() if number not in busy}
        return busy

    def tasks(self, threads):
        module = sys.modules.get("asyncio.tasks")
        if sys.version_info < (3, 14):
            registry = getattr(module, "_scheduled_tasks", getattr(module, "_all_tasks", None))
            tasks = [reference() for reference in list(registry.data)] if registry else []
        else:
            tasks = [task for loop in running_loops(threads) for task in module.all_tasks(loop)]
        return [task for task in tasks if task and not task.done()]

    def task(self, task):
        import gc
        import weakref
        awaited = coroutine = task.get_coro()
        number = self.number(weakref.ref(task))
        if getattr(coroutine, "cr_running", False) or getattr(coroutine, "cr_await", True) is None:
            return []  # It has not begun, or its thread shows it.
        stack = []
        while awaited is not None:
            if type(awaited).__name__ in ("async_generator_asend", "async_generator_athrow", "coroutine_wrapper", "anext_awaitable"):
                awaited = gc.get_referents(awaited)[0]  # These have no attribute for what they wrap.
                continue
            frame = first_attribute(awaited, "cr_frame", "ag_frame", "gi_frame")
            if frame:
                stack.append(self.frame(frame, awaited.__qualname__))
            awaited = first_attribute(awaited, "cr_await", "ag_await", "gi_yieldfrom")
        waiter = type(getattr(task, "_fut_waiter", None)).__name__
        if waiter in ("Task", "_GatheringFuture"):
            stack.append("    %s (<built-in>)" % waiter)
        stack.reverse()
        for path, line, name in getattr(coroutine, "cr_origin", None) or ():
            stack.append("    created by %s (%s:%d)" % (name, self.file(path), line))
        return ["Task %d (awaiting)" % number] + stack


def first_attribute(thing, *names):
    return next((getattr(thing, name) for name in names if hasattr(type(thing), name)), None)


def running_loops(threads):
    loops = set()
    for frame in threads.values():
        while frame:
            if frame.f_code.co_qualname == "BaseEventLoop.run_forever":
                loops.add(frame.f_locals["self"])
            elif frame.f_code.co_qualname == "Runner.run" and frame.f_globals["__name__"] == "asyncio.runners":
                loops.add(frame.f_locals["self"]._loop)
            frame = frame.f_back
    return loops - {None}


def callee(code, offset):
    """Reads from the bytecode the last name of what is called at the offset, such as "sleep" for time.sleep(1)."""
    import dis
    program = list(dis.get_instructions(code))
    at = max([i for i, op in enumerate(program) if op.offset <= offset], default=0)
    at += program[at].opname == "PRECALL"
    if program[at].opname in ("SETUP_WITH", "BEFORE_WITH"):
        return "__enter__"
    if program[at].opname == "FOR_ITER":
        return "__next__"
    if not program[at].opname.startswith("CALL"):
        return None
    if program[at - 1].opname == "LOAD_SPECIAL":
        return program[at - 1].argrepr
    # Going backwards, the arguments have been passed once only the slots of what is called remain to be filled.
    depth, passed, slots = 0, False, 2 if sys.version_info >= (3, 11) or program[at].opname == "CALL_METHOD" else 1
    for op in reversed(program[:at + 1]):
        names = op.opname.startswith("LOAD_") and op.opname not in ("LOAD_CONST", "LOAD_SMALL_INT") and isinstance(op.argval, str)
        passed = passed or op is not program[at] and op.opname != "PRECALL" and depth >= 1 - slots
        if names and passed:
            return op.argval
        depth += dis.stack_effect(op.opcode, op.arg, jump=False)
    return "call"


def processor_time(thread):
    import time
    try:
        return time.clock_gettime_ns(~thread << 3 | 6)  # This is how Linux numbers the clock of a thread.
    except (OSError, OverflowError, AttributeError):
        return None


def is_runnable(thread):
    try:
        with open("/proc/self/task/%d/stat" % thread, "rb", buffering=0) as stat:
            return stat.read(512).rpartition(b") ")[2].startswith(b"R")
    except OSError:
        return False


class Server:
    """Listens in this process and in its forks. It keeps the functions that gevent and eventlet replace."""

    def __init__(self):
        import _signal
        import _socket
        import _thread
        import time
        self.signal, self.socket = _signal, _socket
        self.start_thread, self.ident, self.sleep = _thread.start_new_thread, _thread.get_ident, time.sleep
        self.listener = self.path = None
        self.start()
        os.register_at_fork(before=self.allow_fork, after_in_child=self.start)

    def start(self):
        try:
            if self.is_listening():
                self.listener.close()
            self.listener = self.socket.socket(self.socket.AF_UNIX)
            self.listener.settimeout(None)
            self.bind("%d.python" % os.getpid())
            self.listener.listen()
            # The thread inherits the mask, so that signals go where they would have gone.
            mask = self.signal.pthread_sigmask(self.signal.SIG_BLOCK, self.signal.valid_signals())
            try:
                self.start_thread(self.serve, (Dumper(self.ident(), self.sleep),))
            finally:
                self.signal.pthread_sigmask(self.signal.SIG_SETMASK, mask)
        except (OSError, RuntimeError):
            pass  # The service runs without stacks.

    def bind(self, name):
        folder = os.open(FOLDER, os.O_RDONLY)
        try:
            # A socket's path has room for about 100 bytes.
            self.path = "/proc/self/fd/%d/%s" % (folder, name) if sys.platform == "linux" else FOLDER + "/" + name
            if os.path.exists(self.path):
                os.unlink(self.path)  # The process has replaced itself.
            self.listener.bind(self.path)
        finally:
            os.close(folder)

    def is_listening(self):
        """A service may close every descriptor, and then get the listener's number for something else."""
        if self.listener is None:
            return False
        try:
            if self.listener.getsockname() == self.path:
                return True
        except OSError:
            pass
        self.listener.detach()
        return False

    def allow_fork(self):
        if sys.version_info >= (3, 12) and len(sys._current_frames()) <= 2:
            import warnings
            warnings.filterwarnings("ignore", r"This process \(pid=%d\) is multi-threaded" % os.getpid(), DeprecationWarning)

    def serve(self, dumper):
        while self.is_listening():
            try:
                self.answer(dumper, self.listener._accept()[0])
            except Exception:
                self.sleep(0.002)  # It may be out of descriptors. An empty answer is asked for again.

    def answer(self, dumper, descriptor):
        client = self.socket.socket(fileno=descriptor)
        try:
            client.settimeout(None)
            client.sendall(dumper.dump(self.ident(), os.readlink(FOLDER + "/service")).encode(errors="replace"), getattr(self.socket, "MSG_NOSIGNAL", 0))
        finally:
            client.close()


def preload():
    # A program that starts once the service is up is its helper, unless it is a new worker.
    if sys.version_info >= (3, 8) and (not os.path.exists(FOLDER + "/serving") or "--multiprocessing-fork" in sys.argv):
        sys.set_coroutine_origin_tracking_depth(1)
        Server()


def hand_over():
    """Imports the service's own sitecustomize. If there is none, site passes over the ImportError as it would have."""
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    sys._diaglab_preload = sys.modules.pop("sitecustomize")
    import sitecustomize  # noqa: F401


try:
    preload()
finally:
    hand_over()
