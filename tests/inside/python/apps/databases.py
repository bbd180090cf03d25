"""`python databases.py NAME URL` does the same few things through the driver or ORM of that name, within a request."""

import asyncio
import contextlib
import importlib
import io
import sys
from urllib.parse import urlsplit
from wsgiref.handlers import SimpleHandler

name, url = sys.argv[1:]
address = urlsplit(url)
CREATE = "CREATE TEMPORARY TABLE item (id INTEGER PRIMARY KEY, name VARCHAR(20))"
MARK = {"sqlite3": "?", "aiosqlite": "?", "asyncpg": "$1"}.get(name, "%s")
INSERT = f"INSERT INTO item VALUES (1, {MARK})"
UPDATE = f"UPDATE item SET name = {MARK}"
FAIL = "SELECT missing FROM item"


def through_dbapi():
    driver = importlib.import_module(name)
    if address.scheme == "mysql":
        connection = driver.connect(host=address.hostname, port=address.port, user="root", database="app")
    else:
        connection = driver.connect(url)
    cursor = connection.cursor()
    cursor.execute(CREATE)
    cursor.execute(INSERT, ("lamp",))
    connection.commit()
    cursor.executemany(UPDATE, [("desk",)])
    with contextlib.suppress(driver.Error):
        cursor.execute(FAIL)
    connection.rollback()
    connection.rollback()


async def through_async_dbapi():
    driver = importlib.import_module(name.removesuffix("-async"))
    connection = await getattr(driver, "AsyncConnection", driver).connect(url)
    await connection.execute(CREATE)
    await connection.execute(INSERT, ("lamp",))
    await connection.commit()
    await (await connection.cursor() if name == "aiosqlite" else connection.cursor()).executemany(UPDATE, [("desk",)])
    with contextlib.suppress(driver.Error):
        await connection.execute(FAIL)
    await connection.rollback()
    await connection.close()


async def through_asyncpg():
    import asyncpg

    async with asyncpg.create_pool(url, min_size=1, max_size=1) as pool, pool.acquire() as connection:
        await connection.execute(CREATE)
        async with connection.transaction():
            await connection.execute(INSERT, "lamp")
        with contextlib.suppress(asyncpg.PostgresError):
            async with connection.transaction():
                await connection.executemany(UPDATE, [("desk",)])
                await connection.fetch(FAIL)


def sqlalchemy_item():
    from sqlalchemy import Column, Integer, String, orm

    class Item(orm.declarative_base()):
        __tablename__ = "item"
        id = Column(Integer, primary_key=True, autoincrement=False)
        name = Column(String(20))

    return Item


def through_sqlalchemy():
    from sqlalchemy import create_engine, exc, orm, text, update

    item = sqlalchemy_item()
    with create_engine(url).connect() as connection, orm.Session(connection) as session:
        session.execute(text(CREATE))
        session.add(item(id=1, name="lamp"))
        session.commit()
        session.execute(update(item).values(name="desk"))
        with contextlib.suppress(exc.DBAPIError):
            session.execute(text(FAIL))


async def through_async_sqlalchemy():
    from sqlalchemy import exc, text, update
    from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

    item, engine = sqlalchemy_item(), create_async_engine(url)
    async with engine.connect() as connection, AsyncSession(connection) as session:
        await session.execute(text(CREATE))
        session.add(item(id=1, name="lamp"))
        await session.commit()
        await session.execute(update(item).values(name="desk"))
        with contextlib.suppress(exc.DBAPIError):
            await session.execute(text(FAIL))
    await engine.dispose()


def through_django():
    import django
    from django.conf import settings
    from django.db import DatabaseError, connection, models, transaction

    database = {"ENGINE": f"django.db.backends.{address.scheme}", "NAME": address.path[1:]}
    database.update(HOST=address.hostname, PORT=address.port, USER=address.username)
    settings.configure(DATABASES={"default": database}, USE_TZ=False, DEBUG=True)
    django.setup()

    class Item(models.Model):
        id = models.IntegerField(primary_key=True)
        name = models.CharField(max_length=20)

        class Meta:
            app_label, db_table = "shop", "item"

    connection.cursor().execute(CREATE)
    with transaction.atomic():
        Item.objects.create(id=1, name="lamp")
    with contextlib.suppress(DatabaseError), transaction.atomic():
        Item.objects.update(name="desk")
        connection.cursor().execute(FAIL)


WAYS = {
    "aiosqlite": through_async_dbapi,
    "psycopg-async": through_async_dbapi,
    "asyncpg": through_asyncpg,
    "sqlalchemy": through_sqlalchemy,
    "sqlalchemy-async": through_async_sqlalchemy,
    "django": through_django,
}


def app(environ, start_response):
    started = WAYS.get(name, through_dbapi)()
    if started is not None:
        asyncio.run(started)
    start_response("200 OK", [])
    return []


handler = SimpleHandler(io.BytesIO(), io.BytesIO(), sys.stderr, {"SERVER_PROTOCOL": "HTTP/1.1"})
handler.run(app)
