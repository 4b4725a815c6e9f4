import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg

INSERT = "insert into items values (%s, %s)"


def attempt(step):
    try:
        print(step())
    except psycopg.Error as e:
        print("error", e.sqlstate or "")


def tour(conn, url):
    for i in (1, 2, 3):
        print(conn.execute(INSERT, (i, f"secret {i}"), prepare=True).rowcount)
    with conn.transaction():
        psycopg.ClientCursor(conn).execute("update items set name = %s where id > %s", ("secret's", -7654))
        with conn.transaction(force_rollback=True):
            conn.execute("insert into notes values (%s)", (7654,))
    attempt(lambda: conn.execute(INSERT, (1, "secret")))
    with conn.pipeline():
        conn.execute(INSERT, (4, "secret"))
        conn.execute("insert into notes values (%s)", (4,))
    with conn.cursor().copy("copy items from stdin") as copy:
        copy.write_row((5, "secret"))
    with conn.cursor().copy("copy items to stdout") as copy:
        print(list(copy.rows()))
    conn.execute("listen news")
    conn.execute("notify news, 'secret'")
    print([n.payload for n in conn.notifies(stop_after=1)])
    with conn.transaction(), conn.cursor(f"cursor_{conn.info.backend_pid}") as cursor:
        cursor.execute("select id from items order by id")
        print(cursor.fetchmany(2), cursor.fetchmany(2))
    print(psycopg.types.TypeInfo.fetch(conn, "mood").name)
    with ThreadPoolExecutor() as threads, psycopg.connect(url, autocommit=True) as other:
        threads.submit(attempt, lambda: conn.execute("select pg_sleep(60)"))
        other.execute("select await_nap()")
        conn.cancel_safe()
    conn.execute("do $$ begin raise notice 'secret'; end $$")


def write(conn, url):
    def count():
        return conn.execute("select count(*) from items where id > %s", (0,)).fetchone()[0]

    attempt(count)
    conn.autocommit, conn.isolation_level = False, psycopg.IsolationLevel.REPEATABLE_READ
    attempt(count)
    attempt(lambda: conn.execute(INSERT, (1, "secret")).rowcount)
    attempt(count)
    attempt(lambda: conn.commit() or "done")


for line in sys.stdin:
    script, url = line.split()
    conn = psycopg.connect(url, autocommit=True)
    conn.add_notice_handler(lambda notice: print("notice", notice.message_primary))
    globals()[script](conn, url)
    conn.close()
    print("end", flush=True)
