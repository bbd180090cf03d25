"""Apps with no framework. `python plain.py MODULE` serves each function of the module under its name."""

import importlib
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import shop


def wsgi(environ, start_response):
    shop.escalate("High")


async def asgi(scope, receive, send):
    if scope["type"] == "http":
        shop.escalate("High")


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


def dispatch(environ, start_response):
    """A view answers with a status, a text or nothing."""
    answer = getattr(views, environ["PATH_INFO"][1:])()
    start_response(f"{answer if isinstance(answer, int) else 200} Status", [])
    return [str(answer).encode()]


if __name__ == "__main__":
    views = importlib.import_module(sys.argv[1])
    make_server("127.0.0.1", 0, dispatch, Server).serve_forever()
