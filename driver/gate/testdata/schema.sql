create type mood as enum ('secret', 'other');
create table items (id int primary key, name text not null);
create table notes (id int primary key);

-- await_nap returns once another session sleeps, so that a cancel request cannot come too early.
create function await_nap() returns int language plpgsql as $$ begin
  while not exists (select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database() and pid <> pg_backend_pid()) loop
    perform pg_sleep(0.002), pg_stat_clear_snapshot();
  end loop;
  return 1;
end $$;
