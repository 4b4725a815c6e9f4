openapi: 3.1.0
info: {title: Shop, version: "1"}
servers:
  - url: https://{host}/api/{version}/
    variables: {host: {default: shop.test}, version: {default: v2}}
paths:
  /healthz: {get: {}}
  /orders:
    head: {}
    post:
      operationId: createOrder
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        required: true
        content:
          application/xml: {}
          application/json: {schema: {$ref: "#/components/schemas/Order"}}
    get:
      parameters:
        - {name: tag, in: query, required: true, example: [a b, c]}
        - {name: page, in: query, example: 2}
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    put:
      operationId: request
      servers: [{url: /old}]
      parameters: [{name: id, in: path, required: true, examples: {first: {value: "7/${DB_PASSWORD}"}}}]
      requestBody:
        content:
          application/x-www-form-urlencoded: {example: {note: "${PORT} & co"}}
    delete: {operationId: "drop\nstart: [evil]"}
  /notes:
    post:
      operationId: note
      requestBody: {content: {application/json: {example: {text: "it's ${DB_PASSWORD}\u2028build: [evil] $PORT"}}}}
    put:
      parameters: [{name: X-Note, in: header, required: true, example: "${DB_PASSWORD}"}]
    patch:
      parameters: [{name: "a\u0085build: [evil]\nsetup: [evil]", in: query, required: true}]
    delete:
      parameters: [{name: X-Note, in: header, required: true, example: "a\nb"}]
  /loop:
    post:
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Loop"}}}}
  /far:
    post:
      requestBody: {required: true, content: {application/json: {schema: {$ref: "FAR/far.yaml#/Order"}}}}
    put:
      requestBody: {$ref: "FAR/far.yaml#/Body"}
    get:
      parameters: [{$ref: "FAR/far.yaml#/Parameter"}]
components:
  parameters:
    Key: {name: Idempotency-Key, in: header}
  schemas:
    Loop: {required: [next], properties: {next: {$ref: "#/components/schemas/Loop"}}}
    Order:
      allOf:
        - required: [id, state]
          properties: {id: {readOnly: true}, state: {enum: [new, paid]}}
        - required: [lines]
          properties:
            day: {type: string, example: 2020-01-02}
            parent: {$ref: "#/components/schemas/Loop"}
            gift: {default: false}
            lines: {items: {required: [sku], properties: {sku: {examples: [9007199254740993]}}}}
