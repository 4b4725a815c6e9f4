// Prisma has no COPY, LISTEN, cursor or cancel request.
const { createInterface } = require('node:readline')
const { PrismaPg } = require('@prisma/adapter-pg')
const { PrismaClient } = require('@prisma/client')
const { Pool } = require('pg')

const report = e => console.log('error', (e.meta?.driverAdapterError ?? e).cause?.originalCode ?? '')
const attempt = step => step.then(result => console.log(String(result)), report)
const insert = (db, id) => db.items.createMany({ data: { id, name: 'secret' } }).then(r => r.count)

async function tour(db) {
  for (const id of [1, 2, 3]) console.log(await db.items.create({ data: { id, name: `secret ${id}` } }))
  await db.$transaction(async tx => {
    await tx.items.updateMany({ data: { name: "secret's" }, where: { id: { gt: -7654 } } })
    await attempt(tx.$transaction(async inner => {
      await inner.notes.create({ data: { id: 7654 } })
      throw new Error('undo')
    }))
  })
  await attempt(insert(db, 1))
  console.log(await db.$transaction([db.notes.create({ data: { id: 1 } }), db.items.delete({ where: { id: 2 } })]))
  console.log(await db.items.findMany({ orderBy: { id: 'asc' } }), await db.notes.findMany())
  await db.$executeRaw`do $$ begin raise notice 'secret'; end $$`
}

async function write(db) {
  const count = db => db.items.count({ where: { id: { gt: 0 } } })
  await attempt(count(db))
  await attempt(db.$transaction(async tx => {
    await attempt(count(tx))
    await attempt(insert(tx, 1))
    await attempt(count(tx))
    return 'done'
  }, { isolationLevel: 'RepeatableRead' }))
}

async function main() {
  for await (const line of createInterface(process.stdin)) {
    const [script, connectionString] = line.split(' ')
    const pool = new Pool({ connectionString })
    pool.on('connect', client => client.on('notice', notice => console.log('notice', notice.message)))
    const adapter = new PrismaPg(pool, { disposeExternalPool: true })
    const db = new PrismaClient({ adapter, transactionOptions: { maxWait: 60000, timeout: 60000 } })
    await { tour, write }[script](db)
    await db.$disconnect()
    console.log('end')
  }
}

main()
