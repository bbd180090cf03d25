"""`python clients.py CASES` fetches each case with each client, and prints the body or the error's class as JSON.

A case has a `url`, and may have a `ca` file, a client certificate in `cert`, or `insecure`.
"""

import asyncio
import http.client
import json
import ssl
import sys
import urllib.request
from urllib.parse import urlsplit

import aiohttp
import httpx
import requests
import urllib3


def context(case):
    made = ssl.create_default_context(cafile=case.get("ca"))
    if case.get("insecure"):
        made.check_hostname, made.verify_mode = False, ssl.CERT_NONE
    if case.get("cert"):
        made.load_cert_chain(case["cert"])
    return made


def with_urllib(case):
    return urllib.request.urlopen(case["url"], context=context(case)).read().decode()


def with_http_client(case):
    url = urlsplit(case["url"])
    if url.scheme == "https":
        connection = http.client.HTTPSConnection(url.netloc, context=context(case))
    else:
        connection = http.client.HTTPConnection(url.netloc)
    connection.request("GET", url.path)
    return connection.getresponse().read().decode()


def with_requests(case):
    verify = False if case.get("insecure") else case.get("ca", True)
    return requests.get(case["url"], verify=verify, cert=case.get("cert")).text


def with_urllib3(case):
    checking = "CERT_NONE" if case.get("insecure") else "CERT_REQUIRED"
    pool = urllib3.PoolManager(ca_certs=case.get("ca"), cert_reqs=checking, cert_file=case.get("cert"), retries=False)
    return pool.request("GET", case["url"]).data.decode()


def with_httpx(case):
    return httpx.get(case["url"], verify=context(case)).text


async def with_async_httpx(case):
    async with httpx.AsyncClient(verify=context(case)) as client:
        return (await client.get(case["url"])).text


async def with_aiohttp(case):
    options = {"ssl": context(case)} if len(case) > 1 else {}
    async with aiohttp.ClientSession() as session, session.get(case["url"], **options) as response:
        return await response.text()


def outcome(client, case):
    try:
        result = client(case)
        return result if isinstance(result, str) else asyncio.run(result)
    except Exception as error:
        inner = getattr(error, "reason", None)
        return " ".join(type(each).__name__ for each in (error, inner) if isinstance(each, Exception))


urllib3.disable_warnings()
clients = [with_urllib, with_http_client, with_requests, with_urllib3, with_httpx, with_async_httpx, with_aiohttp]
cases = json.loads(sys.argv[1])
print(json.dumps({name: {each.__name__: outcome(each, case) for each in clients} for name, case in cases.items()}))
