-- All three shops use these tables. They have the names that Django would give them.
create table shop_user (id serial primary key, name text not null unique, last_seen timestamptz);
create table shop_session (token text primary key, user_id int not null references shop_user);

create table shop_order (
  id serial primary key,
  reference uuid not null unique,
  user_id int not null references shop_user,
  address jsonb not null,
  created_at timestamptz not null default now()
);
create table shop_line (id serial primary key, order_id int not null references shop_order, sku text not null);
create table shop_review (id serial primary key, stars int not null);
create table shop_credit (id serial primary key, cents int not null);
create table shop_shipment (id serial primary key, carrier text not null);
create table shop_outbox (
  key text primary key,
  shipment_id int not null references shop_shipment,
  attempts int not null default 0,
  due_at timestamptz not null default now()
);
create table shop_refundkey (key text primary key);
create table shop_refund (id serial primary key, cents int not null);
create table shop_subscriber (id serial primary key, email text not null);
create table shop_wish (id serial primary key, sku text not null);
create table shop_stock (sku text primary key, quantity int not null, version int not null default 0);
create table shop_courier (id serial primary key, on_duty boolean not null);
create table shop_wallet (id serial primary key, cents int not null);
create table shop_receipt (id serial primary key, number int not null);
create table shop_exportkey (key text primary key, locked_until timestamptz not null, done_at timestamptz);
create table shop_export (id serial primary key, format text not null);
create table shop_payment (key text primary key, cents int not null);

insert into shop_user (name) values ('ada'), ('bo');
insert into shop_order (reference, user_id, address) values ('6f1c1f0e-5d0b-4c57-9a53-0d6b1f4a2c11', 2, '{"city": "Oslo"}');
insert into shop_line (order_id, sku) values (1, 'tea');
insert into shop_stock (sku, quantity) values ('tea', 10), ('mug', 4);
insert into shop_courier (on_duty) values (true), (true);
insert into shop_wallet (cents) values (100000), (100000);
insert into shop_receipt (number) values (1000);
