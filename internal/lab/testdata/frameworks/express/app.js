// An order service on Express. BUG selects a fault, or a sound design that resembles one.
const { setTimeout: sleep } = require('node:timers/promises')
const fs = require('node:fs')
const express = require('express')
const pg = require('pg')
const { WebSocketServer } = require('ws')

const { BUG, DATABASE_URL, PORT, UPSTREAM_URL } = process.env
const pool = new pg.Pool({ connectionString: DATABASE_URL })
const app = express().use(express.json())

app.get('/health', (req, res) => res.send('ok'))

let reports = 0

app.get('/report', async (req, res) => {
  if (BUG === 'forgets-to-reply' && ++reports % 4 === 0) return
  if (BUG === 'blocks-the-loop') {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300)
  } else {
    await sleep(300)
  }
  res.send('done')
})

// store reports whether the order is new.
async function store(db, key, quantity) {
  const insert = 'insert into orders (key, quantity) values ($1, $2)'
  if (BUG === 'repeat-gets-500') {
    await db.query(insert, [key, quantity])
    return true
  }
  if (BUG === 'repeats-under-overlap' || BUG === 'sound-advisory-lock') {
    if (BUG === 'sound-advisory-lock') await db.query('select pg_advisory_xact_lock(hashtext($1))', [key])
    if ((await db.query('select from orders where key = $1', [key])).rowCount) return false
    await db.query(`${insert} on conflict do nothing`, [key, quantity])
    return true
  }
  if (BUG === 'inserts-unless-there') {
    const unlessThere = 'insert into orders (key, quantity) select $1, $2 where not exists (select from orders where key = $1)'
    return (await db.query(unlessThere, [key, quantity])).rowCount > 0
  }
  const upsert = `${insert} on conflict (key) do update set updated_at = now() returning xmax = 0 as new`
  return (await db.query(upsert, [key, quantity])).rows[0].new
}

const notify = (key) => fetch(`${UPSTREAM_URL}/notify`, { method: 'POST', body: key }).then((reply) => reply.text())
const seen = new Set()
let orders = 0

app.post('/orders', async (req, res) => {
  const key = req.get('Idempotency-Key')
  if (BUG === 'remembers-key-before-commit') {
    if (seen.has(key)) return res.sendStatus(200)
    seen.add(key)
  }
  const db = await pool.connect()
  let isNew
  try {
    await db.query('begin')
    if (BUG === 'remembers-key-before-commit') await db.query("set local lock_timeout = '50ms'")
    isNew = await store(db, key, req.body.quantity)
    if (BUG === 'logs-attempts') await db.query('insert into attempts default values')
    if (isNew || BUG === 'debits-each-repeat') await db.query('update accounts set balance = balance + direction * $1', [req.body.quantity])
    await db.query('commit')
  } catch {
    await db.query('rollback')
    return res.sendStatus(500)
  } finally {
    if (BUG !== 'keeps-a-client-in-twenty' || ++orders % 20) db.release()
  }
  if (isNew) await notify(key)
  res.sendStatus(isNew ? 201 : 200)
})

const streams = new Set()
let opened = 0

app.get('/events', (req, res) => {
  const leaks = BUG === 'leaks-one-in-five' && ++opened % 5 === 0
  const journal = fs.openSync(__filename)
  res.type('text/event-stream').write('data: hello\n\n')
  const ticker = setInterval(() => res.write('data: tick\n\n'), 20)
  streams.add(res)
  res.on('close', () => {
    clearInterval(ticker)
    streams.delete(res)
    if (!leaks) fs.closeSync(journal)
  })
})

const server = app.listen(PORT, '127.0.0.1')

new WebSocketServer({ server }).on('connection', (socket) => {
  const journal = fs.openSync(__filename)
  socket.on('error', console.error)
  if (BUG !== 'socket-keeps-file') socket.on('close', () => fs.closeSync(journal))
  socket.send('hello')
})

if (BUG !== 'no-signal-handler') {
  process.on('SIGTERM', () => {
    for (const res of streams) res.end()
    server.close(() => pool.end().then(() => process.exit(0)))
    // Node closes only the keep-alive connections that are idle when close is called.
    setInterval(() => server.closeIdleConnections(), 50)
  })
}
