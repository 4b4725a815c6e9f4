# Install it in this folder:
#   go mod init trial && go mod edit -replace github.com/gobuffalo/pop/v6=github.com/ory/pop/v6@v6.2.1-0.20241121111754-e5dfc0f3344b   # Hydra's own replace line
#   go get -tool github.com/ory/hydra/v2@v2.3.0 && go build -o bin/hydra github.com/ory/hydra/v2

start: [bin/hydra, serve, admin, --dev, --sqa-opt-out]
start_timeout: 180s
health: GET /health/alive
ready: GET /health/ready
env:
  DSN: ${DATABASE_URL}
  SERVE_ADMIN_HOST: 127.0.0.1
  SERVE_ADMIN_PORT: ${PORT}
  SERVE_PUBLIC_HOST: 127.0.0.1
  URLS_SELF_ISSUER: http://localhost/
  SECRETS_SYSTEM: a-test-secret-of-32-characters-x
  OAUTH2_HASHERS_PBKDF2_ITERATIONS: "1"
migrate: [[bin/hydra, migrate, sql, up, -e, --yes]]
before:
  - {request: POST /admin/clients, body: '{"client_id":"app","client_name":"App","redirect_uris":["http://localhost/a"]}'}
  - {request: POST /admin/keys/mine, body: '{"alg":"ES256","kid":"k1","use":"sig"}'}
requests:
  create: {request: POST /admin/clients, body: '{"client_id":"new"}'}
  rename: {request: PATCH /admin/clients/app, body: '[{"op":"replace","path":"/client_name","value":"Renamed"}]'}
  add-uri: {request: PATCH /admin/clients/app, body: '[{"op":"add","path":"/redirect_uris/-","value":"http://localhost/b"}]'}
  lifespans: {request: PUT /admin/clients/app/lifespans, body: '{"client_credentials_grant_access_token_lifespan":"1h"}'}
  delete: DELETE /admin/clients/app
  add-key: {request: POST /admin/keys/mine, body: '{"alg":"ES256","kid":"k2","use":"sig"}'}
  replace-keys: {request: PUT /admin/keys/mine, body: '{"keys":[{"kty":"oct","kid":"k3","use":"sig","alg":"HS256","k":"dGVzdC10ZXN0LXRlc3QtdGVzdC10ZXN0LXRlc3QtdGU"}]}'}
  trust: {request: POST /admin/trust/grants/jwt-bearer/issuers, body: '{"issuer":"iss","subject":"sub","scope":["a"],"expires_at":"2040-01-01T00:00:00Z","jwk":{"kty":"EC","crv":"P-256","kid":"t1","alg":"ES256","use":"sig","x":"MKBCTNIcKUSDii11ySs3526iDZ8AiTo7Tu6KPAqv7D4","y":"4Etl6SRW2YiLUrN5vfvVHuhp7x8PxltmWWlbbM4IFyM"}}'}
write: {request: POST /admin/clients, body: '{"client_id":"${KEY}"}'}
traffic: GET /admin/clients/app
grace: 10s
