package python

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

type mark = scan.Mark

const (
	poolWait mark = 1 << (32 + iota)
	connecting
	databaseCall
	listening
	roundTrip
	inputOutput
	sleep
	lock
	receive
	join
	// waitsForWork is a loop that is idle unless it has called the program, or has a request in hand.
	waitsForWork
	// worker runs whatever it is given, and is idle while it takes from its queue.
	worker
	// requestWorker is a worker to which a server gives its blocking handlers.
	requestWorker
	// standsIn only waits for the thread or task that does a request's work.
	standsIn
	afterReply
	runsLoop
	callback
)

// marks names a function as "file:function", with or without its class. The preload
// gives the call into C that a thread is in the file "<built-in>".
var marks = scan.Marks{
	poolWait: {
		"sqlalchemy/pool/impl.py:_do_get", "psycopg_pool/pool.py:getconn", "psycopg_pool/pool_async.py:getconn",
		"asyncpg/pool.py:_acquire", "urllib3/connectionpool.py:_get_conn", "redis/connection.py:BlockingConnectionPool.get_connection",
	},
	connecting: {"sqlalchemy/pool/base.py:_create_connection", "asyncpg/connection.py:connect", "psycopg2/__init__.py:connect"},
	databaseCall: {
		"psycopg/", "psycopg2/", "asyncpg/", "pg8000/", "pymysql/", "MySQLdb/", "aiomysql/", "aiosqlite/core.py:_execute", "sqlalchemy/engine/",
		"sqlalchemy/ext/asyncio/", "django/db/backends/", "<built-in>:execute", "<built-in>:commit", "<built-in>:fetch",
	},
	listening: {"*:notifies"},
	roundTrip: {"http/client.py:getresponse", "http/client.py:request", "urllib/request.py", "urllib3/", "requests/", "httpx/", "httpcore/", "aiohttp/client"},
	inputOutput: {
		"socket.py", "ssl.py", "selectors.py", "subprocess.py", "socketserver.py:write", "asyncio/streams.py", "asyncio/subprocess.py", "multiprocessing/connection.py",
		"uvicorn/protocols/http/flow_control.py", "gunicorn/util.py:write", "<built-in>:recv", "<built-in>:send", "<built-in>:read", "<built-in>:write", "<built-in>:select",
		"<built-in>:poll", "<built-in>:connect",
	},
	sleep: {"asyncio/tasks.py:sleep", "<built-in>:sleep", "<native>:time_sleep", "<native>:pysleep", "<native>:clock_nanosleep"},
	lock: {
		"threading.py:__enter__", "threading.py:_acquire_restore", "asyncio/locks.py:acquire", "logging/__init__.py:acquire", "<frozen importlib._bootstrap>:acquire",
		"anyio/_backends/_asyncio.py:Lock.acquire", "<built-in>:acquire", "<built-in>:__enter__", "<native>:lock_PyThread_acquire_lock", "<native>:rlock_acquire",
	},
	receive: {"queue.py:get", "asyncio/queues.py:get", "multiprocessing/queues.py:get", "anyio/streams/memory.py:receive", "<built-in>:get"},
	join: {
		"threading.py:join", "threading.py:_shutdown", "queue.py:join", "concurrent/futures/_base.py", "multiprocessing/pool.py:wait", "asyncio/queues.py:join",
		"asyncio/tasks.py:_wait", "asyncio/threads.py", "asyncio/taskgroups.py", "anyio/_backends/_asyncio.py:__aexit__", "<built-in>:Task", "<built-in>:_GatheringFuture",
	},
	waitsForWork: {
		"socket.py:accept", "socketserver.py:serve_forever", "http/server.py:handle", "asyncio/base_events.py:serve_forever", "gevent/hub.py:run", "eventlet/hubs/",
		"gunicorn/arbiter.py", "uvicorn/server.py", "uvicorn/supervisors/", "uvicorn/lifespan/", "hypercorn/", "waitress/", "aiohttp/web_protocol.py:start",
		"aiohttp/web.py:_run_app", "django/core/servers/basehttp.py:handle", "django/utils/autoreload.py", "werkzeug/_reloader.py", "psycopg_pool/sched",
		"multiprocessing/resource_tracker.py", "multiprocessing/pool.py:_handle_", "multiprocessing/queues.py:_feed", "concurrent/futures/process.py:wait_result",
		"websockets/asyncio/connection.py:keepalive", "websockets/legacy/protocol.py:keepalive_ping", "sse_starlette/sse.py:_ping", "sse_starlette/sse.py:_listen_for",
	},
	worker: {
		"concurrent/futures/thread.py:_worker", "concurrent/futures/process.py:_process_worker", "multiprocessing/pool.py:worker", "*anyio/_backends/_asyncio.py:run",
		"psycopg_pool/pool.py:worker", "psycopg_pool/pool_async.py:worker", "gevent/threadpool.py",
	},
	requestWorker: {"*anyio/_backends/_asyncio.py:run", "asgiref/sync.py:thread_handler"},
	standsIn:      {"anyio/to_thread.py:run_sync", "asgiref/sync.py:SyncToAsync.__call__", "starlette/middleware/base.py", "*:listen_for_disconnect"},
	afterReply:    {"starlette/background.py"},
	runsLoop:      {"asyncio/base_events.py:run_forever", "asyncio/runners.py:run", "uvloop/__init__.py:run"},
	callback:      {"asyncio/events.py:_run"},

	mark(stacks.InRequest): {
		"wsgiref/handlers.py:run", "gunicorn/workers/sync.py:handle_request", "gunicorn/workers/gthread.py:handle_request", "gunicorn/workers/base_async.py:handle_request",
		"werkzeug/serving.py:run_wsgi", "waitress/task.py:service", "flask/app.py:wsgi_app", "django/core/handlers/", "*:run_asgi", "starlette/routing.py:handle",
		"starlette/responses.py:stream_response", "aiohttp/web_protocol.py:_handle_request", "tornado/web.py:_execute", "quart/app.py:handle_request",
		"*:do_GET", "*:do_POST", "*:do_PUT", "*:do_PATCH", "*:do_DELETE",
	},
	mark(stacks.WatchesClient): {"*:listen_for_disconnect"},
	mark(stacks.WantsSlot): {
		"threading.py:acquire", "asyncio/locks.py:Semaphore.acquire", "anyio/_backends/_asyncio.py:acquire_on_behalf_of", "anyio/_backends/_asyncio.py:Semaphore.acquire",
	},
	mark(stacks.OnCondition):       {"threading.py:wait", "asyncio/locks.py:wait"},
	mark(stacks.Produces):          {"queue.py:put", "asyncio/queues.py:put", "multiprocessing/queues.py:put", "anyio/streams/memory.py:send"},
	mark(stacks.BeginsTransaction): {"django/db/transaction.py:__enter__", "sqlalchemy/engine/base.py:begin", "asyncpg/transaction.py:start"},
	mark(stacks.InTransaction):     {"django/db/transaction.py:inner"},
}

// py-spy gives a file from the root of its package, so only the name shows whose it is.
const (
	plumbing = " threading asyncio concurrent selectors runpy contextlib importlib "
	standard = ` _threading_local _weakrefset abc argparse base64 bz2 codecs collections copy csv ctypes dataclasses datetime decimal email encodings enum
		fnmatch fractions ftplib functools genericpath glob gzip hashlib hmac http imaplib inspect ipaddress json linecache logging lzma multiprocessing os pathlib
		pickle posixpath pprint queue random re sched secrets shutil signal smtplib socket socketserver sqlite3 sre_compile sre_parse ssl statistics subprocess
		tarfile tempfile tokenize traceback typing unittest urllib uuid warnings weakref wsgiref xml xmlrpc zipfile `
	drivers = ` psycopg psycopg2 psycopg_pool asyncpg pg8000 pymysql MySQLdb aiomysql aiosqlite sqlalchemy redis pymongo
		requests urllib3 httpx httpcore grpc anyio uvloop gevent eventlet `
	frameworks = ` _pytest aiohttp amqp asgiref billiard boto3 botocore celery click ddtrace django fastapi flask gunicorn h11 hypercorn jinja2 kafka kombu
		numpy opentelemetry pandas pika pluggy prometheus_client pydantic quart rest_framework sentry_sdk sse_starlette starlette torch tornado tqdm twisted
		uvicorn waitress websockets werkzeug `
)

func isNative(file string) bool {
	return strings.Contains(file, ".so.") || slices.ContainsFunc([]string{".so", ".dylib", ".dll", ".c", ".h"}, func(end string) bool { return strings.HasSuffix(file, end) })
}

// completeFrame gives a frame its origin, and spells a file that is not the program's from the root of its package.
func completeFrame(f *stacks.Frame) {
	f.Func = strings.ReplaceAll(f.Func, ".<locals>", "")
	file, installed := fromPackageRoot(strings.ReplaceAll(f.File, `\`, "/"))
	root, _, _ := strings.Cut(strings.TrimSuffix(file, ".py"), "/")
	among := func(names string) bool { return slices.Contains(strings.Fields(names), root) }
	switch f.File = file; {
	case strings.HasPrefix(file, "<") && file != "<stdin>", isNative(file), among(plumbing):
		f.Origin = stacks.Internal
	case installed == stacks.Library, among(drivers), strings.HasPrefix(file, "django/db/"), installed == 0 && among(standard):
		f.Origin = stacks.Library
	case installed == stacks.Dependency, among(frameworks), strings.Contains(file, "bin/") && !strings.HasSuffix(file, ".py"):
		f.Origin = stacks.Dependency
	default:
		f.Origin = stacks.Program
	}
}

// fromPackageRoot cuts off the folder in which Python keeps its packages or its own library, and says which it was.
func fromPackageRoot(file string) (string, stacks.Origin) {
	if i := max(strings.LastIndex(file, "site-packages/"), strings.LastIndex(file, "dist-packages/")); i >= 0 {
		return file[i+len("site-packages/"):], stacks.Dependency
	}
	for _, library := range []string{"lib/python", "lib64/python", "/Lib"} {
		if _, rest, ok := strings.Cut(file, library); ok {
			if rest, ok = strings.CutPrefix(strings.TrimLeft(rest, "0123456789.t"), "/"); ok {
				return rest, stacks.Library
			}
		}
	}
	return file, 0
}
