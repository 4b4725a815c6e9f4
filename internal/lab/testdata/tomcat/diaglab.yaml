# CLASSPATH must name the compiled class, and the jars of Tomcat, HikariCP and the driver.
start: [sh, -c, "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx128m Depot; exit $?"]
env:
  JDBC_URL: "jdbc:postgresql://${DB_HOST}:${DB_PORT}/${DB_NAME}"
  JDBC_USER: "${DB_USER}"
  JDBC_PASSWORD: "${DB_PASSWORD}"
health: GET /health
slow: {request: GET /slow, concurrency: 2}
stream: {request: GET /events}
