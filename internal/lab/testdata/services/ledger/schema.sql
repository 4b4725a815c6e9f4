create table payments (
    id         serial primary key,
    reference  uuid not null,
    cents      integer not null,
    dedup      text unique,
    created_at timestamptz not null default now()
);
