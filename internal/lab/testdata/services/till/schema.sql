create table users (id serial primary key, name text not null unique, seen timestamptz, visits int not null default 0, starred bool not null default false,
    paid_until timestamptz not null default '2020-01-01', devices jsonb not null default '[]');
create table tokens (token uuid primary key default gen_random_uuid(), user_id int not null references users);
create table stock (sku int primary key, qty int not null);
create table orders (id bigint generated always as identity primary key, key text not null unique, user_id int not null references users,
    note json, secret bytea not null default sha256(random()::text::bytea), created timestamptz not null default now());
create table lines (order_id bigint not null references orders on delete cascade, sku int not null references stock);
create table accounts (id int primary key, balance int not null);
create table payments (key text primary key, state text not null, tries int not null default 1);
create table outbox (id uuid primary key default gen_random_uuid(), sent timestamptz);
create table reviews (id serial primary key, author text not null, deleted_at timestamptz);
create table running (id int primary key, until bigint not null);
create table web_sessions (id int primary key);
create table archive (id int primary key, text text);

insert into users (name) values ('first-user');
insert into web_sessions values (1);
insert into stock values (1, 100), (2, 100);
insert into accounts values (1, 1000), (2, 1000), (3, 1000);
insert into reviews (author) values ('someone');
