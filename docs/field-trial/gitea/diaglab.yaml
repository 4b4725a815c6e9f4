# Install it in this folder:
#   go mod init trial && grep '^replace' "$(go list -m -f '{{.GoMod}}' code.gitea.io/gitea@v1.26.0)" >> go.mod   # Gitea's own replace lines
#   go get -tool code.gitea.io/gitea@v1.26.0 && go build -o bin/gitea code.gitea.io/gitea
#   ln -s "$(go list -m -f '{{.Dir}}' code.gitea.io/gitea)" src   # templates and locales

start: [bin/gitea, -c, "${TMPDIR}/app.ini", web]
start_timeout: 180s
health: GET /api/healthz
templates: [app.ini]
env: {GITEA_WORK_DIR: "${TMPDIR}"}
migrate:
  - [bin/gitea, -c, "${TMPDIR}/app.ini", migrate]
  - [bin/gitea, -c, "${TMPDIR}/app.ini", admin, user, create, --admin, --username, ann, --password, test12345, --email, ann@example.invalid]
before:
  - {request: POST /api/v1/users/ann/tokens, headers: {Authorization: Basic YW5uOnRlc3QxMjM0NQ==}, body: '{"name":"t","scopes":["all"]}', keep: {TOKEN: $.sha1}}
  - {request: POST /api/v1/user/repos, body: '{"name":"r"}'}
  - {request: POST /api/v1/repos/ann/r/labels, body: '{"name":"bug","color":"#ff0000"}'}
  - {request: POST /api/v1/repos/ann/r/milestones, body: '{"title":"v1"}'}
  - {request: POST /api/v1/repos/ann/r/issues, body: '{"title":"first","milestone":1}'}
headers: {Authorization: "token ${TOKEN}"}
requests:
  star: PUT /api/v1/user/starred/ann/r
  label: {request: POST /api/v1/repos/ann/r/issues/1/labels, body: '{"labels":[1]}'}
  close: {request: PATCH /api/v1/repos/ann/r/issues/1, body: '{"state":"closed"}'}
  pin: POST /api/v1/repos/ann/r/issues/1/pin
  topic: PUT /api/v1/repos/ann/r/topics/go
  drop-label: DELETE /api/v1/repos/ann/r/labels/1
write: {request: POST /api/v1/repos/ann/r/milestones, body: '{"title":"${KEY}"}'}
traffic: GET /api/v1/version
grace: 10s
