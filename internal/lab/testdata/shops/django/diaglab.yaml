# The python3 on PATH must have the packages of requirements.txt.
start: [python3, -m, gunicorn, --bind, "127.0.0.1:${PORT}", --threads, "4", --no-control-socket, shop.wsgi]
env: {DB_HOST: "${DB_HOST}", DB_PORT: "${DB_PORT}", DB_NAME: "${DB_NAME}", DB_USER: "${DB_USER}", DB_PASSWORD: "${DB_PASSWORD}"}
schema: ../schema.sql
health: GET /health
upstream: {deadline: 1s}
before:
  - request: POST /login
    body: '{"name": "ada"}'
    keep: {TOKEN: $.token}
headers: {Authorization: "Bearer ${TOKEN}", Content-Type: application/json}
requests:
  order: {request: POST /orders, body: '{"sku": "tea", "address": {"city": "Lund", "zip": "22100"}}'}
  review: {request: POST /reviews, body: '{"stars": 4}'}
  credit: {request: POST /credits, body: '{"cents": 500}'}
  ship: {request: POST /shipments, body: '{"carrier": "post"}'}
  refund: {request: POST /refunds, headers: {Idempotency-Key: "${KEY}"}, body: '{"cents": 250}'}
  quote: GET /quote
  track: GET /tracking
  subscribe: {request: POST /subscribers, body: '{"email": "ada@example.com"}'}
  wish: {request: POST /wishes, body: '{"sku": "mug"}'}
  restock: {request: POST /stock, body: '{"sku": "tea", "quantity": 5}'}
  leave: {request: POST /leave, body: '{"courier": 1}'}
  leave-too: {request: POST /leave, body: '{"courier": 2}'}
  transfer: {request: POST /transfers, body: '{"from": 1, "to": 2, "cents": 30}'}
  transfer-back: {request: POST /transfers, body: '{"from": 2, "to": 1, "cents": 20}'}
  terms: GET /terms
  receipt: POST /receipts
  export: {request: POST /exports, headers: {Idempotency-Key: "${KEY}"}, body: '{"format": "csv"}'}
  pay: {request: POST /payments, headers: {Idempotency-Key: "${KEY}"}, body: '{"cents": 900}'}
