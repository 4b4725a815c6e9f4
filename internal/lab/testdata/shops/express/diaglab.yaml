# NODE_PATH must name the packages that ../../frameworks/express pins.
start: [node, app.js]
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
