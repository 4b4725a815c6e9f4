create table orders (
    id  bigserial primary key,
    key text not null,
    qty integer not null
);
