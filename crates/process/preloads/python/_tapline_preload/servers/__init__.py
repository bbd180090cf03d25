"""Where requests begin: one file for each server or framework, over `wsgi` and `asgi`.

A server's hook sees any app. A framework's hook sees its app under any server, and the exceptions that it handles.
"""
