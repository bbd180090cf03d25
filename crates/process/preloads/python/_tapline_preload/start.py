"""What is installed before the program's first line."""

import os

from . import modules


def install() -> None:
    if os.environ.get("TAPLINE_PROXIED_BY"):
        modules.watch(modules.ROUTED)
    if os.environ.get("TAPLINE_SPOOL"):
        from . import output, process, ticker

        process.install()
        output.install()
        modules.watch(modules.OBSERVED)
        ticker.install()
