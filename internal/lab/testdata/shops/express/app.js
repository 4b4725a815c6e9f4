// A shop on Express and node-postgres. BUGS lists the bugs to switch on, or is "all".
const { randomBytes, randomUUID } = require('node:crypto')
const fs = require('node:fs')
const { setTimeout: sleep } = require('node:timers/promises')
const express = require('express')
const pg = require('pg')

const { BUGS = '', DATABASE_URL, PORT, UPSTREAM_URL } = process.env
const bug = (name) => BUGS === 'all' || BUGS.split(',').includes(name)
const log = (error) => console.error(error.message)

const pool = new pg.Pool({ connectionString: DATABASE_URL, connectionTimeoutMillis: 5000 })
// A connection that breaks emits an error, idle or not, and an unheard one ends the process.
pool.on('error', log).on('connect', (client) => client.on('error', log))

async function transaction(work, begin = 'begin') {
  const db = await pool.connect()
  let broken
  try {
    await db.query(begin)
    const result = await work(db)
    await db.query('commit')
    return result
  } catch (error) {
    await db.query('rollback').catch((failure) => (broken = failure))
    throw error
  } finally {
    db.release(broken)
  }
}

class Refused extends Error {}

async function call(path, options) {
  const reply = await fetch(UPSTREAM_URL + path, { signal: AbortSignal.timeout(300), ...options })
  await reply.arrayBuffer()
  if (!reply.ok) throw new Refused(`${path} answered ${reply.status}`)
}

const post = (path, headers, body) =>
  call(path, { method: 'POST', headers: { 'Content-Type': 'application/json', ...headers }, body: JSON.stringify(body) })

const app = express().use(express.json())

app.get('/health', (req, res) => res.send('ok'))

app.post('/login', async (req, res) => {
  const token = randomBytes(16).toString('hex')
  const { rowCount } = await pool.query('insert into shop_session select $1, id from shop_user where name = $2', [token, req.body.name])
  if (!rowCount) return res.sendStatus(401)
  res.json({ token })
})

app.use(async (req, res, next) => {
  const token = req.get('Authorization')?.replace('Bearer ', '')
  const { rows: [session] } = await pool.query('select user_id from shop_session where token = $1', [token])
  if (!session) return res.sendStatus(401)
  req.user = session.user_id
  await pool.query('update shop_user set last_seen = now() where id = $1', [req.user])
  next()
})

app.post('/orders', async (req, res) => {
  const store = async (db) => {
    const insert = 'insert into shop_order (reference, user_id, address) values ($1, $2, $3) returning id'
    const { rows: [order] } = await db.query(insert, [randomUUID(), req.user, req.body.address])
    await db.query('insert into shop_line (order_id, sku) values ($1, $2)', [order.id, req.body.sku])
  }
  await (bug('partial-write') ? store(pool) : transaction(store))
  res.sendStatus(201)
})

app.post('/reviews', async (req, res) => {
  let inserted
  try {
    await transaction(async (db) => (inserted = await db.query('insert into shop_review (stars) values ($1)', [req.body.stars])))
  } catch (error) {
    if (!(bug('acknowledged-write-lost') && inserted)) throw error
  }
  res.sendStatus(201)
})

app.post('/credits', async (req, res) => {
  const store = () => pool.query('insert into shop_credit (cents) values ($1)', [req.body.cents])
  try {
    await store()
  } catch (error) {
    if (!bug('ambiguous-commit-retried') || error instanceof pg.DatabaseError) throw error
    await store()
  }
  res.sendStatus(201)
})

const announce = (key, shipment) => post('/parcels', { 'Idempotency-Key': key }, { shipment })

app.post('/shipments', async (req, res) => {
  const key = randomUUID()
  const id = await transaction(async (db) => {
    const { rows: [{ id }] } = await db.query('insert into shop_shipment (carrier) values ($1) returning id', [req.body.carrier])
    if (!bug('effect-lost')) await db.query('insert into shop_outbox (key, shipment_id) values ($1, $2)', [key, id])
    return id
  })
  if (bug('effect-lost')) await announce(key, id).catch(log)
  res.sendStatus(201)
})

async function relayOne(db) {
  const { rows: [message] } = await db.query('select * from shop_outbox where due_at <= now() order by due_at limit 1 for update skip locked')
  if (!message) return false
  try {
    await announce(message.key, message.shipment_id)
  } catch (error) {
    log(error)
    const postpone = "update shop_outbox set attempts = attempts + 1, due_at = clock_timestamp() + least(attempts + 1, 5) * interval '200 ms' where key = $1"
    await db.query(postpone, [message.key])
    return false
  }
  await db.query('delete from shop_outbox where key = $1', [message.key])
  return true
}

async function relay() {
  for (;;) if (!(await transaction(relayOne).catch(log))) await sleep(100)
}

app.post('/refunds', async (req, res) => {
  const claim = async (db) => (await db.query('insert into shop_refundkey values ($1) on conflict do nothing', [req.get('Idempotency-Key')])).rowCount
  const claimedEarly = bug('retry-refused') && (await claim(pool))
  const status = await transaction(async (db) => {
    if (!claimedEarly && !(await claim(db))) return 409
    await db.query('insert into shop_refund (cents) values ($1)', [req.body.cents])
    return 201
  })
  res.sendStatus(status)
})

app.get('/quote', async (req, res) => {
  await call('/rates', bug('no-deadline') ? { signal: null } : {})
  res.sendStatus(200)
})

app.get('/tracking', async (req, res) => {
  for (let attempt = 1; ; attempt++) {
    try {
      await call('/positions')
      return res.sendStatus(200)
    } catch (error) {
      // A timeout is not tried again, since three of them would outlast the deadline.
      if (!(error instanceof Refused)) throw error
      if (bug('retry-storm')) continue
      if (attempt === 3) throw error
      await sleep(50 * 2 ** attempt)
    }
  }
})

app.post('/subscribers', (req, res, next) => {
  const answered = pool.query('insert into shop_subscriber (email) values ($1)', [req.body.email]).then(() => res.sendStatus(201))
  // Node ends the process at a rejection that nothing handles.
  if (!bug('service-crashed')) answered.catch(next)
})

app.post('/wishes', async (req, res) => {
  const store = (db) => db.query('insert into shop_wish (sku) values ($1)', [req.body.sku])
  if (bug('connection-not-returned')) {
    const db = await pool.connect()
    await db.query('begin')
    await store(db)
    await db.query('commit')
    db.release()
  } else {
    await transaction(store)
  }
  res.sendStatus(201)
})

app.post('/stock', async (req, res) => {
  const { sku, quantity } = req.body
  const { rows: [stock] } = await pool.query('select quantity, version from shop_stock where sku = $1', [sku])
  const total = stock.quantity + quantity
  const { rowCount } = bug('lost-update')
    ? await pool.query('update shop_stock set quantity = $2 where sku = $1', [sku, total])
    : await pool.query('update shop_stock set quantity = $2, version = version + 1 where sku = $1 and version = $3', [sku, total, stock.version])
  res.sendStatus(rowCount ? 200 : 409)
})

// One courier must stay on duty.
app.post('/leave', async (req, res) => {
  const leave = async (db) => {
    if (!(await db.query('select from shop_courier where on_duty and id <> $1', [req.body.courier])).rowCount) return 409
    await db.query('update shop_courier set on_duty = false where id = $1', [req.body.courier])
    return 200
  }
  for (let attempt = 1; ; attempt++) {
    try {
      return res.sendStatus(await transaction(leave, bug('write-skew') ? 'begin' : 'begin isolation level serializable'))
    } catch (error) {
      if (error.code !== '40001' || attempt === 5) throw error
    }
  }
})

app.post('/transfers', async (req, res) => {
  const { from, to, cents } = req.body
  const moves = [{ id: from, cents: -cents }, { id: to, cents }]
  if (!bug('database-deadlock')) moves.sort((a, b) => a.id - b.id)
  await transaction(async (db) => {
    for (const move of moves) await db.query('update shop_wallet set cents = cents + $2 where id = $1', [move.id, move.cents])
  })
  res.sendStatus(200)
})

app.get('/terms', (req, res) => {
  const file = fs.openSync(__filename)
  try {
    res.json({ bytes: fs.fstatSync(file).size })
  } finally {
    if (!bug('leak-per-request')) fs.closeSync(file)
  }
})

// Receipts are numbered without gaps, which a sequence cannot promise.
app.post('/receipts', async (req, res) => {
  await transaction(async (db) => {
    await db.query('select pg_advisory_xact_lock(1)')
    const { rows: [{ max }] } = await db.query('select max(number) from shop_receipt')
    await db.query('insert into shop_receipt (number) values ($1)', [max + 1])
  })
  res.sendStatus(201)
})

app.post('/exports', async (req, res) => {
  const key = req.get('Idempotency-Key')
  const lease = `insert into shop_exportkey as k values ($1, now() + interval '2 s')
    on conflict (key) do update set locked_until = excluded.locked_until where k.done_at is null and k.locked_until < now()`
  if (!(await pool.query(lease, [key])).rowCount) {
    const done = await pool.query('select from shop_exportkey where key = $1 and done_at is not null', [key])
    return res.sendStatus(done.rowCount ? 200 : 409)
  }
  await transaction(async (db) => {
    // A holder that outlived its lease may find that its successor has done the work.
    const { rowCount } = await db.query('update shop_exportkey set done_at = now() where key = $1 and done_at is null', [key])
    if (rowCount) await db.query('insert into shop_export (format) values ($1)', [req.body.format])
  })
  res.sendStatus(201)
})

// The provider charges once for each request id, so a retry may call it again.
app.post('/payments', async (req, res) => {
  const key = req.get('Idempotency-Key')
  await post('/charges', { 'PayPal-Request-Id': `pay-${key}` }, { cents: req.body.cents })
  await pool.query('insert into shop_payment values ($1, $2) on conflict do nothing', [key, req.body.cents])
  res.sendStatus(201)
})

app.use((error, req, res, next) => {
  log(error)
  res.sendStatus(error.status ?? 500)
})

app.listen(PORT, '127.0.0.1')
relay()
