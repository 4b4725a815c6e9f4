create table notes (key text not null, text text not null, dedup text unique);
