create table orders (id serial primary key, key text not null unique);
