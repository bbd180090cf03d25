"""Watches a Python program from inside, and writes the records that ../../README.md describes.

`start` installs what every program needs. `modules` lists the rest, each loaded when the program imports what it
watches. All of it attaches through `patch`, which keeps our faults and our frames away from the app.

Start-up imports almost nothing from the standard library, not even `typing` or `json`. That is quicker, and a module
of the app's that has the same name is neither hidden nor run early.
"""
