const { once } = require('node:events')
const { createInterface } = require('node:readline')
const { text } = require('node:stream/consumers')
const { pipeline } = require('node:stream/promises')
const { Client, Query } = require('pg')
const copy = require('pg-copy-streams')
const Cursor = require('pg-cursor')

const attempt = step => step.then(result => console.log(String(result)), e => console.log('error', e.code ?? ''))
const insert = (client, id) =>
  client.query({ name: 'insert', text: 'insert into items values ($1, $2)', values: [id, 'secret'] }).then(r => r.rowCount)

async function connect(url) {
  const client = new Client(url)
  client.on('notice', notice => console.log('notice', notice.message)).on('error', () => {})
  await client.connect()
  return client
}

async function tour(client, url) {
  for (const id of [1, 2, 3]) await attempt(insert(client, id))
  await client.query('begin')
  await client.query("update items set name = 'secret''s' where id > -7654")
  await client.query(`savepoint s${client.processID}`)
  await client.query('insert into notes values ($1)', [7654])
  await client.query(`rollback to s${client.processID}`)
  await client.query('commit')
  await attempt(insert(client, 1))
  await pipeline(['5\tsecret\n'], client.query(copy.from('copy items from stdin')))
  console.log(await text(client.query(copy.to('copy items to stdout'))))
  const news = once(client, 'notification')
  await client.query('listen news')
  await client.query("notify news, 'secret'")
  console.log((await news)[0].payload)
  const cursor = client.query(new Cursor('insert into notes select id from items returning id'))
  console.log(await cursor.read(2), await cursor.read(9))
  await cursor.close()
  const nap = client.query(new Query('select pg_sleep(60)'))
  const cancelled = once(nap, 'error')
  const other = await connect(url)
  await other.query('select await_nap()')
  new Client(url).cancel(client, nap)
  console.log('error', (await cancelled)[0].code)
  await other.end()
  await client.query("do $$ begin raise notice 'secret'; end $$")
}

async function write(client) {
  const count = () => client.query('select count(*) from items where id > $1', [0]).then(r => r.rows[0].count)
  await attempt(count())
  await client.query('begin isolation level repeatable read')
  await attempt(count())
  await attempt(insert(client, 1))
  await attempt(count())
  await attempt(client.query('commit').then(() => 'done'))
}

async function main() {
  for await (const line of createInterface(process.stdin)) {
    const [script, url] = line.split(' ')
    const client = await connect(url)
    await { tour, write }[script](client, url)
    await client.end()
    console.log('end')
  }
}

main()
