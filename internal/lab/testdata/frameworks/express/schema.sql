create table orders (id serial primary key, key text not null unique, quantity int not null, updated_at timestamptz not null default now());
create table accounts (id int primary key, balance int not null, direction int not null);
insert into accounts values (1, 1000, -1), (2, 1000, 1);
create table attempts (id serial primary key);
