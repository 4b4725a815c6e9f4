import os
import threading

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
application = get_wsgi_application()

# Models can be imported only once Django is set up.
from shop.views import relay

threading.Thread(target=relay, daemon=True).start()
