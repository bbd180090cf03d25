"""Python imports this at its start, because `tapline exec` puts this folder first on PYTHONPATH.

Every Python under `exec` reads this file, so it keeps to syntax that Python 2 knows.
"""

import os
import sys


def _start():
    # type: () -> None
    if sys.version_info < (3, 10) or "_tapline_preload" in sys.modules:
        return
    try:
        from _tapline_preload import start

        start.install()
    except Exception:
        pass


def _hand_over():
    # type: () -> None
    """Leaves `sys.path` as it would be alone, and imports the `sitecustomize` that this one hides."""
    folder = os.path.dirname(os.path.abspath(__file__))
    others = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    if len(others) == len(sys.path):
        return
    sys.path[:] = others
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        # The import that is running this file fails unless it finds a module under the name.
        sys.modules["sitecustomize"] = own
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise


_start()
_hand_over()
