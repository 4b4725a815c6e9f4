// Has each kind of timer in two workers, of which one blocks its loop. It ends when its input does.
import { pbkdf2Sync } from 'node:crypto'
import cluster from 'node:cluster'
import http from 'node:http'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'

if (!globalThis.mine || await promisify(setTimeout)(1, 'kept') !== 'kept') throw new Error('the preload changed something')

function ticks() { setInterval(() => {}, 1000, 'secret') }
function expires() { setTimeout(() => {}, 600_000) }
function clears() { clearInterval(setInterval(() => {}, 1000)) }
function rearms() { setTimeout(rearms, 20) }
async function polls() { for (;;) await sleep(20) }
function spins() { for (;;); }
function hashes() { pbkdf2Sync('secret', 'salt', 1 << 30, 32, 'sha256') }

if (cluster.isPrimary) {
  const workers = [cluster.fork(), cluster.fork()]
  await Promise.all(workers.map((worker) => once(worker, 'listening')))
  console.log('ready')
  process.stdin.on('data', () => workers.forEach((worker, i) => worker.send(i)))
  process.stdin.on('end', () => workers.forEach((worker) => worker.process.kill('SIGKILL')))
} else {
  http.createServer().listen(0, '127.0.0.1')
  for (const start of [ticks, expires, clears, rearms, polls]) start()
  process.on('message', (i) => [spins, hashes][i]())
}
