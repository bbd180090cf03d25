"""The proxy's 599, which says that it could not reach the server, as the error that the client would have met alone."""

from __future__ import annotations

import errno
import os
import socket
import sys

STATUS = 599
HEADER = "Tapline-Failure"

#: A word of the proxy's reason, and OpenSSL's code and message for that fault.
_CERTIFICATE_FAULTS = [
    ("expired", 10, "certificate has expired"),
    ("name", 62, "Hostname mismatch"),
    ("self", 18, "self-signed certificate"),
]
_UNKNOWN_ISSUER = (20, "unable to get local issuer certificate")


def error_for(code: str, reason: str) -> OSError | None:
    """What the socket would have raised, or `None` if the server closed the connection without an answer."""
    if code == "ENOTFOUND":
        known = (
            "nodename nor servname provided, or not known" if sys.platform == "darwin" else "Name or service not known"
        )
        return socket.gaierror(socket.EAI_NONAME, known)
    if code == "ECERT":
        return _certificate_error(reason.lower())
    if code == "ECONNRESET" and "reset" not in reason.lower():
        return None
    number = getattr(errno, code, errno.ECONNRESET)
    return OSError(number, os.strerror(number))


def _certificate_error(reason: str) -> OSError:
    import ssl

    code, message = next(((code, text) for word, code, text in _CERTIFICATE_FAULTS if word in reason), _UNKNOWN_ISSUER)
    error = ssl.SSLCertVerificationError(1, f"[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: {message}")
    error.library, error.reason = "SSL", "CERTIFICATE_VERIFY_FAILED"
    error.verify_code, error.verify_message = code, message
    return error


def is_certificate_error(error: BaseException | None) -> bool:
    return type(error).__name__ == "SSLCertVerificationError"


def is_from_connecting(error: BaseException | None) -> bool:
    """Whether a client alone would have met this before it sent anything, and so would handle it in another place."""
    if isinstance(error, socket.gaierror) or is_certificate_error(error):
        return True
    return isinstance(error, OSError) and error.errno in (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ETIMEDOUT)
