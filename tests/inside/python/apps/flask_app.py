from ipaddress import ip_address

import shop
from flask import Flask, abort, request

app = Flask(__name__)


@app.errorhandler(LookupError)
@app.errorhandler(ValueError)
def hide(error):
    return "Internal Server Error", 500


@app.get("/healthy")
def healthy():
    return shop.by_design()


@app.get("/framework-catches")
def framework_catches():
    shop.by_design()
    return shop.escalate("High")


@app.get("/app-catches")
def app_catches():
    try:
        shop.escalate("High")
    except Exception:
        pass
    shop.by_design()
    return "Sorry", 500


@app.get("/aborts")
def aborts():
    try:
        shop.escalate("High")
    except KeyError:
        abort(500)


@app.get("/work")
def work():
    shop.work(request.args["tag"])
    return "done"


@app.get("/stream")
def stream():
    return shop.chunks(request.args["tag"])


# Every frame of this view's failure is in a package.
app.add_url_rule("/package/<address>", "package", ip_address)
