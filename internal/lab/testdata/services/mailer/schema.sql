create table outbox (
    id        text not null,
    recipient text not null,
    attempt   text not null default '',
    unique (id, attempt)
);
