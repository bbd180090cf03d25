"""The same routes on SQLAlchemy, in Flask or in FastAPI, each of which logs what the app does not catch."""

import logging
import os
import socket
import sys
from pathlib import Path

from sqlalchemy import create_engine, text

engine = create_engine("sqlite:///users.db")
with engine.begin() as connection:
    connection.execute(text("CREATE TABLE account (name TEXT UNIQUE, password TEXT)"))
PAGE = Path("page.html").read_text()


def twice():
    with engine.begin() as connection:
        for _ in range(2):
            connection.exec_driver_sql("INSERT INTO account (name, password) VALUES (?, ?)", ("a", "pw4711" + "horse"))


def warn():
    try:
        int("none")
    except ValueError:
        logging.getLogger("app").warning("using the default", exc_info=True)
    return {}


listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
print("port", os.environ["PORT"], flush=True)
if sys.argv[1] == "flask":
    from flask import Flask
    from werkzeug.serving import make_server

    app = Flask(__name__)
    app.get("/")(lambda: PAGE)
    app.post("/twice")(twice)
    app.post("/warn")(warn)
    make_server("127.0.0.1", 0, app, fd=listener.fileno()).serve_forever()
else:
    import uvicorn
    from fastapi import FastAPI
    from fastapi.responses import HTMLResponse

    app = FastAPI()
    app.get("/")(lambda: HTMLResponse(PAGE))
    app.post("/twice")(twice)
    app.post("/warn")(warn)
    uvicorn.Server(uvicorn.Config(app)).run([listener])
