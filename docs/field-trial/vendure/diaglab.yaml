# Install it in this folder:
#   micromamba create -y -p ./node -c conda-forge nodejs=24
#   npm install --ignore-scripts -E @vendure/core@3.8.2 pg@8
# It also needs index.js, which boots Vendure on PORT and DATABASE_URL with bearer tokens, no verification, sessionCacheTTL 0
# and the dummy payment handler. Its command populate makes the tables, two products, a shipping method and the payment method card.
# One of the five requests is left out, since its finding might be abused.

start: [node/bin/node, index.js]
migrate: [[node/bin/node, index.js, populate]]
env: {VENDURE_DISABLE_TELEMETRY: "true"}
start_timeout: 180s
health: GET /health
before:
  - {request: POST /shop-api, body: '{"query":"mutation{registerCustomerAccount(input:{emailAddress:\"ann@example.com\",password:\"first-password\"}){__typename ...on ErrorResult{errorCode}}}"}'}
  - {request: POST /shop-api, body: '{"query":"mutation{login(username:\"ann@example.com\",password:\"first-password\"){__typename ...on ErrorResult{errorCode}}}"}', keep: {ANN: "header:vendure-auth-token"}}
  - {request: POST /shop-api, headers: {Authorization: "Bearer ${ANN}"}, body: '{"query":"mutation{addItemToOrder(productVariantId:1,quantity:1){__typename ...on ErrorResult{errorCode}}}"}'}
  - {request: POST /shop-api, body: '{"query":"mutation{addItemToOrder(productVariantId:1,quantity:1){__typename ...on ErrorResult{errorCode}}}"}', keep: {GUEST: "header:vendure-auth-token"}}
  - {request: POST /shop-api, headers: {Authorization: "Bearer ${GUEST}"}, body: '{"query":"mutation{setCustomerForOrder(input:{emailAddress:\"guest@example.com\",firstName:\"G\",lastName:\"G\"}){__typename ...on ErrorResult{errorCode}} setOrderShippingMethod(shippingMethodId:[1]){__typename ...on ErrorResult{errorCode}} transitionOrderToState(state:\"ArrangingPayment\"){__typename ...on ErrorResult{errorCode}}}"}'}
requests:
  addmug: {request: POST /shop-api, headers: {Authorization: "Bearer ${ANN}"}, body: '{"query":"mutation{addItemToOrder(productVariantId:1,quantity:1){__typename ...on ErrorResult{errorCode}}}"}'}
  address: {request: POST /shop-api, headers: {Authorization: "Bearer ${ANN}"}, body: '{"query":"mutation{createCustomerAddress(input:{streetLine1:\"Ring 1\",countryCode:\"AT\",defaultShippingAddress:true}){id}}"}'}
  register: {request: POST /shop-api, body: '{"query":"mutation{registerCustomerAccount(input:{emailAddress:\"bob@example.com\",password:\"bobs-password\"}){__typename ...on ErrorResult{errorCode}}}"}'}
  pay: {request: POST /shop-api, headers: {Authorization: "Bearer ${GUEST}"}, body: '{"query":"mutation{addPaymentToOrder(input:{method:\"card\",metadata:{}}){__typename ...on ErrorResult{errorCode}}}"}'}
grace: 10s
traffic: {request: POST /shop-api, body: '{"query":"{product(id:1){name}}"}'}
