// A service on node:http. BUG selects a fault, or a sound design that resembles one.
const { stat } = require('node:fs/promises')
const http = require('node:http')
const { setTimeout: sleep } = require('node:timers/promises')

const { BUG, PORT } = process.env

function render() {
  for (const end = Date.now() + 300; Date.now() < end;);
}

async function report(res) {
  if (BUG === 'blocks-the-loop') render()
  else await sleep(600)
  res.end('done')
}

function poll(res) {
  res.write('data: news\n\n')
  if (BUG === 'polls-for-ever' || !res.destroyed) setTimeout(poll, 10, res)
}

async function follow(res) {
  while (BUG === 'loops-for-ever' || !res.destroyed) {
    await stat(__filename)
    await sleep(200)
  }
}

// As the usual heartbeat of a WebSocket does, it ends at the second turn that goes unanswered.
function ping(res) {
  let missed = 0
  const timer = setInterval(() => res.destroyed && BUG !== 'pings-for-ever' && ++missed === 2 && clearInterval(timer), 1500)
}

function events(res) {
  if (BUG.includes('pings')) ping(res)
  const heartbeat = setInterval(() => res.write(': alive\n\n'), 1000)
  if (BUG !== 'interval-kept') res.on('close', () => clearInterval(heartbeat))
  // Timeouts that are never cleared end by themselves.
  setTimeout(() => res.end(), 60_000)
  setTimeout(() => res.write(': still there\n\n'), 200)
  poll(res)
  follow(res)
}

const routes = { '/report': report, '/events': events, '/health': (res) => res.end('ok'), '/race': (res) => res.end(void setTimeout(() => {}, 300)), '/note': (res) => res.req.resume().on('end', () => res.end()) }
const server = http.createServer((req, res) => routes[req.url](res)).listen(PORT, '127.0.0.1')

if (BUG === 'drops-and-lingers') {
  setInterval(() => {}, 1000)
  process.on('SIGTERM', () => server.close().closeAllConnections())
}
