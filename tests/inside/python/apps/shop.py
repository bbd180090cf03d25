"""What every fixture app does, whatever its framework."""

import logging
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

QUEUES = {"high": "Second line"}
log = logging.getLogger("shop")
log.addHandler(logging.StreamHandler())
log.setLevel(logging.INFO)
log.propagate = False
pool = ThreadPoolExecutor(3)


def escalate(priority):
    ticket = {"id": 7, "priority": priority}
    return QUEUES[ticket["priority"]]


def by_design():
    try:
        return QUEUES["none"]
    except KeyError:
        return "default"


def mark(tag):
    database = sqlite3.connect(":memory:")
    database.execute("SELECT ?", (tag,))
    database.close()
    print("mark", tag)


def work(tag):
    """Leaves a statement and a line from the caller's thread, a new thread and a pool."""
    mark(tag)
    thread = threading.Thread(target=mark, args=(tag,))
    thread.start()
    pool.submit(mark, tag).result()
    thread.join()


def chunks(tag):
    yield b"first"
    mark(tag)
    if tag == "fail":
        escalate("Late")
    yield b"last"
