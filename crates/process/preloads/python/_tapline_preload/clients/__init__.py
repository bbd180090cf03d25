"""Routing HTTP clients through the proxy: one file for each client, over `routes`, `trust` and `failures`.

A client is not told of the proxy. It writes the request that it would write alone, and only the address to which it
connects is changed. Other connections, such as a database's, pass none of these hooks.
"""
