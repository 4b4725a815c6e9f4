# Install it in this folder:
#   python3 -m venv venv && venv/bin/pip install 'django-oscar[sorl-thumbnail]==4.2.1' django==5.2.20 psycopg2-binary gunicorn
#   mkdir -p media && cp venv/lib/python3*/site-packages/oscar/static/oscar/img/image_not_found.jpg media/
# It also needs a Django project: settings.py with ATOMIC_REQUESTS and the DB_ variables below, urls.py, and seed.py,
# which makes the user ann, the product Book with one review, the voucher TEN and the country GB.

start: [venv/bin/gunicorn, --bind, "127.0.0.1:${PORT}", --threads, "4", --no-control-socket, "django.core.wsgi:get_wsgi_application()"]
migrate:
  - [venv/bin/python, -m, django, migrate]
  - [venv/bin/python, -m, django, shell, -c, import seed]
start_timeout: 180s
env: {DJANGO_SETTINGS_MODULE: settings, DB_NAME: "${DB_NAME}", DB_USER: "${DB_USER}", DB_PASSWORD: "${DB_PASSWORD}", DB_HOST: "${DB_HOST}", DB_PORT: "${DB_PORT}"}
health: GET /accounts/login/
headers: {X-CSRFToken: "${CSRF}"}
before:
  - {request: GET /accounts/login/, keep: {CSRF: "cookie:csrftoken"}}
  - {request: POST /accounts/login/, body: "login-username=ann@example.com&login-password=trial-password&login_submit=1", keep: {CSRF: "cookie:csrftoken"}}
  - {request: POST /basket/add/1/, body: quantity=1}
requests:
  basket: {request: POST /basket/add/1/, body: quantity=1}
  voucher: {request: POST /basket/vouchers/add/, body: code=TEN}
  wish: POST /accounts/wishlists/add/1/
  review: {request: POST /catalogue/book_1/reviews/add/, body: "title=Fine&score=2&body=Fine"}
  vote: {request: POST /catalogue/book_1/reviews/1/vote/, body: delta=1}
  address: {request: POST /accounts/addresses/add/, body: "first_name=Ann&last_name=Lee&line1=1+High+St&line4=London&postcode=N1+9GU&country=GB"}
write: {request: POST /accounts/addresses/add/, body: "first_name=Ann&last_name=Lee&line1=${KEY}&line4=London&postcode=N1+9GU&country=GB"}
traffic: GET /basket/
grace: 10s
