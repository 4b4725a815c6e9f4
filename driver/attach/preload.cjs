// diaglab loads this into a Node service through NODE_OPTIONS. It answers each connection to a socket beside it with the
// process's stack, requests in hand, timers and handles. It writes names from the code, and never a value.
'use strict';

const KEY = 'diaglab.stacks';
// The bytes that hold the stack of a main thread which is in a synchronous call.
const SHARED_BYTES = 32 << 10;

// callers returns the call sites beneath a function, whatever the service has done to Error.
function callers(beneath, limit) {
  // A service may have frozen it.
  if (!Object.getOwnPropertyDescriptor(Error, 'stackTraceLimit')?.writable || !Object.isExtensible(Error)) return [];
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  Error.prepareStackTrace = (_, sites) => sites;
  Error.stackTraceLimit = limit;
  Error.captureStackTrace(holder, beneath);
  const sites = holder.stack;
  Error.prepareStackTrace = prepareStackTrace;
  Error.stackTraceLimit = stackTraceLimit;
  return Array.isArray(sites) ? sites : [];
}

let serviceFolder;

function shorten(file) {
  if (file.startsWith('file:')) file = require('url').fileURLToPath(file);
  if (file.startsWith('node:')) return file;
  if (file.includes('/node_modules/')) return file.slice(file.lastIndexOf('/node_modules/') + 1);
  serviceFolder ??= require('fs').realpathSync(`${__dirname}/service`) + '/';
  return file.startsWith(serviceFolder) ? file.slice(serviceFolder.length) : file.startsWith('data:') ? 'data' : require('path').basename(file);
}

function frames(sites) {
  return sites.filter((site) => site.getFileName() && site.getFileName() !== __filename).map((site) =>
    `    at ${(site.getFunctionName() || '<anonymous>').replace(/\s/g, '_')} (${shorten(site.getFileName())}:${site.getLineNumber()})\n`).join('');
}

const heading = () => `Node.js ${process.version} process ${process.pid}:\n`;
const entry = (id, kind, sites) => `Node.js task ${id} (${kind}):\n${frames(sites)}`;

// Each task has an id, a kind, the sites that created it, and a function that says whether it has ended.
const tasks = new Set();
let count = 0;
let sweepAt = 64;

function sweep() {
  for (const task of tasks) if (task.ended()) tasks.delete(task);
  sweepAt = 2 * tasks.size + 64;
}

function add(task) {
  if (tasks.size >= sweepAt) sweep();
  task.id ??= process.pid * 1e9 + ++count;
  tasks.add(task);
}

// inCall is the main thread's entry while it is in a well-known synchronous call.
let inCall;

// dump runs on the main thread, on top of whatever that was running.
function dump() {
  const sites = callers(dump, 200);
  sweep();
  let text = heading() + (inCall ?? entry(process.pid, frames(sites) ? 'running' : 'idle', sites));
  for (const task of tasks) text += entry(task.id, task.kind, task.sites);
  return text;
}

// wrap replaces a function with one that has the same name and properties. around gets the call, its arguments and its sites.
function wrap(owner, name, around, limit = 8) {
  const original = owner[name];
  if (typeof original !== 'function') return;
  owner[name] = new Proxy(original, {
    apply: function trap(_, self, args) {
      return around(() => Reflect.apply(original, self, args), args, callers(trap, limit));
    },
  });
}

// A timeout ends by itself, unless a loop sets it again each time that it fires. Then the new one takes over the old one's task.
// fired holds, by the place that set them, the tasks that may yet be taken over.
const fired = new Map();
let requests = 0;
// A loop that pauses for up to BRIEF_MS shows at once, since a single wait so brief ends while the probe lets things settle.
// Between two pauses it is on no stack, so its task lingers for a while.
const BRIEF_MS = 1000;
const LINGER_MS = 250;
const LONGEST_HEARTBEAT_MS = 30_000;
const now = performance.now.bind(performance);

// pastHelper drops the frames of a function such as sleep, which only wraps a timeout in a promise.
function pastHelper(sites) {
  if (sites[1]?.getFunctionName() !== 'Promise') return sites;
  return sites.slice(/sleep|delay|wait|pause/i.test(sites[2]?.getFunctionName() ?? '') && sites[3]?.getFileName() ? 3 : 2);
}

// timeout adds a task that has ended once isCleared holds, and returns the function to call when it fires.
function timeout(allSites, delay, isCleared) {
  const sites = pastHelper(allSites);
  const place = `${sites[0]?.getFileName()}:${sites[0]?.getPosition()}`;
  if (!fired.has(place)) fired.set(place, new Set());
  const waiting = fired.get(place);
  for (const old of waiting) {
    if (!old.ended()) break;
    waiting.delete(old);
  }
  const [task = {}] = waiting;
  waiting.delete(task);
  // Once a request has come, that may be what sets it again.
  task.turns = task.requests === requests ? task.turns + 1 : 0;
  add(Object.assign(task, { kind: task.turns > 1 ? 'repeating timeout' : delay > BRIEF_MS ? 'timeout' : 'brief timeout', sites, ended: isCleared }));
  return () => {
    const until = now() + LINGER_MS;
    waiting.add(Object.assign(task, { requests, ended: () => now() > until }));
  };
}

function watchTimers() {
  const timers = require('timers');
  wrap(timers, 'setInterval', (call, [, period], sites) => {
    const timer = call();
    // A heartbeat may clear itself once it has gone unanswered, which takes two turns.
    const youngUntil = period > BRIEF_MS && period <= LONGEST_HEARTBEAT_MS ? now() + 2 * period + BRIEF_MS : 0;
    add({ get kind() { return now() < youngUntil ? 'young interval' : 'interval'; }, sites, ended: () => timer._destroyed });
    return timer;
  });
  wrap(timers, 'setTimeout', (call, args, sites) => {
    const [callback] = args;
    if (typeof callback !== 'function') return call();
    let timer;
    const fire = timeout(sites, args[1], () => timer?._destroyed);
    args[0] = function (...values) {
      fire();
      return Reflect.apply(callback, this, values);
    };
    return (timer = call());
  });
  Object.assign(globalThis, { setInterval: timers.setInterval, setTimeout: timers.setTimeout });
  wrap(require('timers/promises'), 'setTimeout', (call, [delay], sites) => {
    let aborted = false;
    const fire = timeout(sites, delay, () => aborted);
    return call().then((value) => (fire(), value), (error) => { aborted = true; throw error; });
  });
}

function watchHandles() {
  const watch = (owner, name, kind, ended) => wrap(owner, name, (call, _, sites) => {
    const handle = call();
    add({ kind, sites, ended: () => ended(handle) });
    return handle;
  });
  watch(require('net').Socket.prototype, 'connect', 'socket', (socket) => socket.destroyed);
  watch(require('fs'), 'watch', 'watcher', (watcher) => !watcher._handle);
  watch(require('child_process'), 'spawn', 'child process', (child) => !child._handle);
  require('diagnostics_channel').subscribe?.('http.server.request.start', ({ response, socket }) => {
    requests++;
    add({ kind: 'request', sites: [], ended: () => response.writableEnded || socket.destroyed });
  });
}

// Little can interrupt a synchronous call into C++, so the well-known slow ones leave their stack behind first.
function watchSynchronousCalls(shared) {
  const length = new Int32Array(shared, 0, 1);
  const calls = { child_process: ['execSync', 'execFileSync', 'spawnSync'], crypto: ['pbkdf2Sync', 'scryptSync', 'generateKeyPairSync'], Atomics: ['wait'] };
  for (const [module, names] of Object.entries(calls)) {
    for (const name of names) {
      wrap(module === 'Atomics' ? Atomics : require(module), name, (call, _, sites) => {
        inCall = `${entry(process.pid, 'running', [])}    at ${name} (node:${module}:0)\n${frames(sites)}`;
        Atomics.store(length, 0, Buffer.from(shared, 4).write(heading() + inCall));
        try {
          return call();
        } finally {
          inCall = undefined;
          Atomics.store(length, 0, 0);
        }
      }, 50);
    }
  }
}

// offer makes the socket. Its first client gets no answer, but starts the worker thread that takes the socket over.
function offer(shared, listen) {
  // A socket's path has room for about 100 bytes.
  const folder = process.platform === 'linux' ? `/proc/self/fd/${require('fs').openSync(__dirname)}` : __dirname;
  const path = `${folder}/${process.pid}.node`;
  let started;
  const server = require('net').createServer((client) => {
    started ??= new Promise((resolve) => {
      const options = { workerData: { [KEY]: { path, shared } }, env: {}, execArgv: [], stdout: true, stderr: true };
      new (require('worker_threads').Worker)(__filename, options).once('message', resolve).on('error', resolve).unref();
    }).catch(() => {});
    client.on('error', () => {}).unref();
    started.then(() => client.destroy());
  });
  listen.call(server.on('error', () => {}).unref(), { path, exclusive: true });
}

// answer runs in the worker thread. The inspector interrupts the main thread, so it answers while the event loop is blocked.
function answer({ path, shared }) {
  const { Session } = require('inspector');
  const server = require('net').createServer((client) => {
    client.on('error', () => {});
    const session = new Session();
    const end = (text) => {
      clearInterval(watch);
      session.disconnect();
      if (!client.writableEnded) client.end(text);
    };
    const watch = setInterval(() => {
      const length = Atomics.load(new Int32Array(shared), 0);
      if (length > 0) end(Buffer.from(shared, 4, length).toString());
    }, 5);
    session.connectToMainThread();
    session.post('Runtime.evaluate', { expression: `process[Symbol.for('${KEY}')]()`, silent: true }, (_, reply) => setImmediate(end, reply?.result.value));
  });
  server.listen(`${path}~`, () => {
    require('fs').renameSync(`${path}~`, path);
    require('worker_threads').parentPort.postMessage('listening');
  });
}

function preload() {
  const shared = new SharedArrayBuffer(SHARED_BYTES);
  Object.defineProperty(process, Symbol.for(KEY), { value: dump });
  watchTimers();
  watchHandles();
  watchSynchronousCalls(shared);
  // Only a process that listens is a service. npm is not one.
  const { prototype } = require('net').Server;
  const { listen } = prototype;
  let offered = false;
  wrap(prototype, 'listen', (call) => {
    if (!offered) offer(shared, listen);
    offered = true;
    return call();
  }, 0);
}

const { isMainThread, workerData } = require('worker_threads');
if (workerData?.[KEY]) {
  answer(workerData[KEY]);
} else if (isMainThread && process.features.inspector && !process.versions.bun && !process.versions.deno) {
  // A program that starts once the service is up is its helper, unless it is a new worker.
  if (process.send || !require('fs').existsSync(`${__dirname}/serving`)) preload();
}
