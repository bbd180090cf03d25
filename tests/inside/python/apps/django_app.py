"""A Django project in one file, with DEBUG off and so with no traceback printed."""

import sys
from ipaddress import ip_address

import shop
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.management import execute_from_command_line
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path


def framework_catches(request):
    shop.by_design()
    return HttpResponse(shop.escalate("High"))


def app_catches(request):
    try:
        shop.escalate("High")
    except Exception:
        pass
    shop.by_design()
    return HttpResponse("Sorry", status=500)


def aborts(request):
    try:
        shop.escalate("High")
    except KeyError:
        return HttpResponse("Sorry", status=500)


def work(request):
    shop.work(request.GET["tag"])
    return HttpResponse("done")


urlpatterns = [
    path("healthy", lambda request: HttpResponse(shop.by_design())),
    path("framework-catches", framework_catches),
    path("app-catches", app_catches),
    path("aborts", aborts),
    path("work", work),
    path("stream", lambda request: StreamingHttpResponse(shop.chunks(request.GET["tag"]))),
    # Every frame of this view's failure is in a package.
    path("package/nonsense", ip_address),
]

settings.configure(DEBUG=False, ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__, SECRET_KEY="for tests")
wsgi, asgi = get_wsgi_application(), get_asgi_application()

if __name__ == "__main__":
    execute_from_command_line(sys.argv)
