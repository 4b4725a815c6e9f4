# Install it in this folder:
#   python3 -m venv venv && venv/bin/pip install matrix-synapse==1.167.1 psycopg2-binary==2.9.13

# Synapse takes its port only from a file, so a shell writes one.
start: [sh, -c, 'echo "listeners: [{port: ${PORT}, bind_addresses: [127.0.0.1], type: http, resources: [{names: [client]}]}]" > ${TMPDIR}/port.yaml && exec venv/bin/synapse_homeserver -c homeserver.yaml -c ${TMPDIR}/port.yaml']
start_timeout: 180s
instances: 1
health: GET /health
env: {PGHOST: "${DB_HOST}", PGPORT: "${DB_PORT}", PGUSER: "${DB_USER}", PGPASSWORD: "${DB_PASSWORD}", PGDATABASE: "${DB_NAME}"}
migrate: [[venv/bin/update_synapse_database, --database-config, homeserver.yaml, --run-background-updates]]
before:
  - {request: POST /_matrix/client/v3/register, body: '{"username":"ann","password":"a-test-password","device_id":"D1","auth":{"type":"m.login.dummy"}}', keep: {TOKEN: $.access_token}}
  - {request: POST /_matrix/client/v3/createRoom, body: '{"name":"Room","room_alias_name":"old"}', keep: {ROOM: $.room_id}, headers: &ann {Authorization: "Bearer ${TOKEN}"}}
  - {request: "GET /_matrix/client/v3/sync?set_presence=offline", keep: {SINCE: $.next_batch}, headers: *ann}
requests:
  send: {request: "PUT /_matrix/client/v3/rooms/${ROOM}/send/m.room.message/${KEY}", body: '{"msgtype":"m.text","body":"hi"}', headers: *ann}
  register: {request: POST /_matrix/client/v3/register, body: '{"username":"bob","password":"a-test-password","auth":{"type":"m.login.dummy"}}'}
  add-alias: {request: "PUT /_matrix/client/v3/directory/room/%23new:localhost", body: '{"room_id":"${ROOM}"}', headers: *ann}
  tag: {request: "PUT /_matrix/client/v3/user/@ann:localhost/rooms/${ROOM}/tags/m.favourite", body: '{"order":0.5}', headers: *ann}
  push-rule: {request: PUT /_matrix/client/v3/pushrules/global/content/cake, body: '{"pattern":"cake","actions":["notify"]}', headers: *ann}
  key-backup: {request: POST /_matrix/client/v3/room_keys/version, body: '{"algorithm":"m.megolm_backup.v1.curve25519-aes-sha2","auth_data":{}}', headers: *ann}
write: {request: "PUT /_matrix/client/v3/rooms/${ROOM}/send/m.room.message/${KEY}", body: '{"msgtype":"m.text","body":"${KEY}"}', headers: *ann}
slow: {request: "GET /_matrix/client/v3/sync?timeout=500&set_presence=offline&since=${SINCE}", headers: *ann}
traffic: {request: "GET /_matrix/client/v3/account/whoami", headers: *ann}
grace: 10s
