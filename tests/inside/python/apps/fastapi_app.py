import asyncio
from ipaddress import ip_address

import shop
from fastapi import FastAPI, HTTPException
from fastapi.responses import PlainTextResponse, StreamingResponse

app = FastAPI(default_response_class=PlainTextResponse)


@app.exception_handler(LookupError)
@app.exception_handler(ValueError)
async def hide(request, error):
    return PlainTextResponse("Internal Server Error", 500)


@app.middleware("http")
async def in_another_task(request, call_next):
    return await call_next(request)


@app.get("/healthy")
async def healthy():
    return shop.by_design()


@app.get("/framework-catches")
async def framework_catches():
    shop.by_design()
    return shop.escalate("High")


@app.get("/app-catches")
def app_catches():
    try:
        shop.escalate("High")
    except Exception:
        pass
    shop.by_design()
    return PlainTextResponse("Sorry", 500)


@app.get("/aborts")
async def aborts():
    try:
        shop.escalate("High")
    except KeyError:
        raise HTTPException(500) from None


@app.get("/wrong-answer", response_model=dict[str, int])
async def wrong_answer():
    return {"total": "many"}


@app.get("/work")
async def work(tag: str):
    await asyncio.create_task(asyncio.to_thread(shop.work, tag))
    return "done"


@app.get("/stream")
async def stream(tag: str):
    return StreamingResponse(shop.chunks(tag))


# Every frame of this route's failure is in a package.
app.add_api_route("/package/{address}", ip_address, response_model=None)
