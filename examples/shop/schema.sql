create table orders (
    id  bigserial primary key,
    key text not null,
    qty integer not null
);

create table returns (id bigserial primary key, sku text not null);
create table refunds (return_id bigint primary key references returns, cents integer not null);
create table stock (sku text primary key, qty integer not null);
insert into stock values ('widget', 5);
