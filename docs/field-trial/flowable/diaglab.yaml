# Install it in this folder:
#   mvn -q compile dependency:copy-dependencies
# Its pom.xml has Spring Boot 3.5.4, flowable-spring-boot-starter-process-rest 7.2.0 and the PostgreSQL driver. It also needs an
# empty application class app.Main, and a process named order with the parallel user tasks pack and bill.

start: [java, -XX:TieredStopAtLevel=1, -XX:+UseSerialGC, -cp, "target/classes:target/dependency/*", app.Main, --server.address=127.0.0.1, "--server.port=${PORT}",
  "--spring.datasource.url=jdbc:postgresql://${DB_HOST}:${DB_PORT}/${DB_NAME}", "--spring.datasource.username=${DB_USER}", "--spring.datasource.password=${DB_PASSWORD}"]
start_timeout: 180s
health: GET /process-api/management/engine
before:
  - {request: POST /process-api/runtime/process-instances, body: '{"processDefinitionKey":"order"}', keep: {P: $.id}}
  - {request: "GET /process-api/runtime/tasks?taskDefinitionKey=pack", keep: {PACK: "$.data[0].id"}}
  - {request: "GET /process-api/runtime/tasks?taskDefinitionKey=bill", keep: {BILL: "$.data[0].id"}}
requests:
  pack: {request: "POST /process-api/runtime/tasks/${PACK}", body: '{"action":"complete"}'}
  bill: {request: "POST /process-api/runtime/tasks/${BILL}", body: '{"action":"complete"}'}
  claim: {request: "POST /process-api/runtime/tasks/${PACK}", body: '{"action":"claim","assignee":"ann"}'}
  variables: {request: "POST /process-api/runtime/process-instances/${P}/variables", body: '[{"name":"a","value":1},{"name":"b","value":2}]'}
  cancel: DELETE /process-api/runtime/process-instances/${P}
grace: 10s
traffic: GET /process-api/repository/process-definitions
