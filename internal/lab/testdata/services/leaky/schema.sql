create table orders (key text primary key);
