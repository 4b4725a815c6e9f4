create table orders (id bigserial, key text not null, qty int not null, day date, state text not null default 'new', touched timestamptz);
create table wallet (key text primary key, spent int not null);
create table claims (key text primary key);
create table outbox (key text not null);
