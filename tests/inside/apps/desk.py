"""A Django app with DEBUG off, which prints nothing of its exceptions."""

import json
from pathlib import Path
from wsgiref.simple_server import make_server

from django.conf import settings

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["*"],
    SECRET_KEY="only-for-tests",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
)

from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.urls import path  # noqa: E402

application = get_wsgi_application()
QUEUES = {"high": "Second line"}


class Ticket(models.Model):
    closed = models.BooleanField(default=False)

    class Meta:
        app_label = "desk"


def close(request):
    Ticket.objects.count()
    Ticket.objects.filter(id=1).update(closed=True)
    return HttpResponse()


def five(request):
    return HttpResponse(sum(Ticket.objects.filter(id=number).count() for number in range(5)))


def escalate(request):
    priority = json.loads(request.body)["priority"]
    return HttpResponse(QUEUES[priority])


urlpatterns = [
    path("", lambda request: HttpResponse(Path("page.html").read_text())),
    path("close", close),
    path("api/five", five),
    path("escalate", escalate),
]
with connection.schema_editor() as editor:
    editor.create_model(Ticket)
Ticket.objects.create()
server = make_server("127.0.0.1", 0, application)
print("port", server.server_port, flush=True)
server.serve_forever()
