server_name: localhost
report_stats: false
trusted_key_servers: []
federation_domain_whitelist: []
send_federation: false
signing_key: ed25519 a_test dGVzdC10ZXN0LXRlc3QtdGVzdC10ZXN0LXRlc3QtdGU
macaroon_secret_key: a-test-macaroon-secret
enable_media_repo: false
enable_registration: true
enable_registration_without_verification: true
bcrypt_rounds: 4
database: {name: psycopg2, allow_unsafe_locale: true, args: {}}   # from PGHOST and the like
listeners: []   # added by the start line
rc_message: &lifted {per_second: 10000, burst_count: 10000}
rc_registration: *lifted
rc_room_creation: *lifted
rc_login: {address: *lifted, account: *lifted, failed_attempts: *lifted}
rc_joins: {local: *lifted, remote: *lifted}
rc_joins_per_room: *lifted
rc_invites: {per_room: *lifted, per_user: *lifted, per_issuer: *lifted}
rc_presence: {per_user: *lifted}
