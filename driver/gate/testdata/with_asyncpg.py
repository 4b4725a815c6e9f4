import asyncio
import io
import sys

import asyncpg

INSERT = "insert into items values ($1, $2) returning 1"


async def attempt(step):
    try:
        print(await step() or 0)
    except (asyncpg.PostgresError, asyncpg.InterfaceError, OSError) as e:
        print("error", getattr(e, "sqlstate", ""))


async def tour(conn, pool):
    insert = await conn.prepare(INSERT)
    for i in (1, 2, 3):
        print(await insert.fetchval(i, f"secret {i}"))
    async with conn.transaction():
        await conn.execute("update items set name = 'secret''s' where id > -7654")
        savepoint = conn.transaction()
        await savepoint.start()
        await conn.execute("insert into notes values ($1)", 7654)
        await savepoint.rollback()
    await attempt(lambda: insert.fetchval(1, "secret"))
    await conn.executemany("insert into notes values ($1)", [(1,), (2,)])
    print(await conn.copy_records_to_table("items", records=[(5, "secret")]))
    copied = io.BytesIO()
    await conn.copy_from_table("items", output=copied)
    print(copied.getvalue())
    news = asyncio.Queue()
    await conn.add_listener("news", lambda *event: news.put_nowait(event[-1]))
    await conn.execute("notify news, 'secret'")
    print(await news.get())
    async with conn.transaction():
        print([row["id"] async for row in conn.cursor("select id from items order by id", prefetch=2)])
    print(await conn.fetchval("select $1::mood[]", ["secret"]))
    nap = asyncio.create_task(conn.execute("select pg_sleep(60)"))
    await pool.execute("select await_nap()")
    nap.cancel()
    print(await asyncio.gather(nap, return_exceptions=True))
    await conn.execute("do $$ begin raise notice 'secret'; end $$")


async def write(conn, pool):
    def count():
        return conn.fetchval("select count(*) from items where id > $1", 0)

    async def commit():
        await transaction.commit()
        return "done"

    await attempt(count)
    transaction = conn.transaction(isolation="repeatable_read")
    await transaction.start()
    await attempt(count)
    await attempt(lambda: conn.fetchval(INSERT, 1, "secret"))
    await attempt(count)
    await attempt(commit)


async def run(script, url):
    async with asyncpg.create_pool(url, min_size=1, max_size=2) as pool, pool.acquire() as conn:
        conn.add_log_listener(lambda _, notice: print("notice", notice.message))
        await globals()[script](conn, pool)


for line in sys.stdin:
    asyncio.run(run(*line.split()))
    print("end", flush=True)
