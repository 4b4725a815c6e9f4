"""A shop on Django and psycopg. BUGS lists the bugs to switch on, or is "all"."""
