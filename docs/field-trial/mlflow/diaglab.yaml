# Install it in this folder:
#   python3 -m venv venv && venv/bin/pip install mlflow==3.19.0 psycopg2-binary

start: [venv/bin/mlflow, server, --host, 127.0.0.1, --port, "${PORT}", --workers, "1", --artifacts-destination, "${TMPDIR}"]
migrate: [[venv/bin/mlflow, db, upgrade, "postgresql+psycopg2://${DB_USER}:${DB_PASSWORD}@${DB_HOST}:${DB_PORT}/${DB_NAME}"]]
start_timeout: 180s
env:
  MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://${DB_USER}:${DB_PASSWORD}@${DB_HOST}:${DB_PORT}/${DB_NAME}
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
  MLFLOW_WEBHOOK_ALLOWED_SCHEMES: http
  MLFLOW_WEBHOOK_ALLOW_PRIVATE_IPS: "true"   # for the stub
  MLFLOW_WEBHOOK_SECRET_ENCRYPTION_KEY: dHJpYWx0cmlhbHRyaWFsdHJpYWx0cmlhbHRyaWFsMDA=
health: GET /health
before:
  - {request: POST /api/2.0/mlflow/experiments/create, body: '{"name":"e"}', keep: {EXP: $.experiment_id}}
  - {request: POST /api/2.0/mlflow/runs/create, body: '{"experiment_id":"${EXP}","run_name":"r"}', keep: {RUN: $.run.info.run_id}}
  - {request: POST /api/2.0/mlflow/registered-models/create, body: '{"name":"m"}'}
  - {request: POST /api/2.0/mlflow/model-versions/create, body: '{"name":"m","run_id":"${RUN}","source":"runs:/${RUN}/1"}'}
  - {request: POST /api/2.0/mlflow/model-versions/create, body: '{"name":"m","run_id":"${RUN}","source":"runs:/${RUN}/2"}'}
  - {request: POST /api/2.0/mlflow/webhooks, body: '{"name":"w","url":"${UPSTREAM_URL}/hook","events":[{"entity":"MODEL_VERSION_ALIAS","action":"CREATED"}]}'}
requests:
  log-batch: {request: POST /api/2.0/mlflow/runs/log-batch, body: '{"run_id":"${RUN}","params":[{"key":"lr","value":"0.1"}],"metrics":[{"key":"loss","value":0.5,"timestamp":1000,"step":1}]}'}
  create-run: {request: POST /api/2.0/mlflow/runs/create, body: '{"experiment_id":"${EXP}","run_name":"s"}'}
  delete-experiment: {request: POST /api/2.0/mlflow/experiments/delete, body: '{"experiment_id":"${EXP}"}'}
  promote-1: {request: POST /api/2.0/mlflow/model-versions/transition-stage, body: '{"name":"m","version":"1","stage":"Production","archive_existing_versions":true}'}
  promote-2: {request: POST /api/2.0/mlflow/model-versions/transition-stage, body: '{"name":"m","version":"2","stage":"Production","archive_existing_versions":true}'}
  alias: {request: POST /api/2.0/mlflow/registered-models/alias, body: '{"name":"m","alias":"champion","version":"1"}'}
  delete-version: {request: DELETE /api/2.0/mlflow/model-versions/delete, body: '{"name":"m","version":"1"}'}
write:
  request: POST /api/2.0/mlflow/runs/log-metric
  body: '{"run_id":"${RUN}","key":"${KEY}","value":1,"timestamp":1000,"step":1}'
traffic: GET /api/2.0/mlflow/runs/get?run_id=${RUN}
grace: 10s
