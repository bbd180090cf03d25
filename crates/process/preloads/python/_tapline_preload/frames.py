"""The frames of an exception, and the place from which a statement or a call was made."""

from __future__ import annotations

import sys
from _thread import _local

from . import patch, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType
    from typing import Any

    Frame = dict[str, Any]
    #: A frame and its line, which in a traceback is not the line that the frame has reached since.
    Position = tuple[FrameType, int]

MAX_FRAMES = 50


class _Job(_local):
    #: Where the app handed over the job that this thread is running.
    origin: list[Frame] | None = None


job = _Job()


def of_traceback(traceback: TracebackType | None, brief: bool) -> list[Frame]:
    """With `brief`, only one frame has variables, and only those that its line names."""
    from . import variables

    positions = _positions(traceback)
    in_app = [index for index, (frame, _) in enumerate(positions) if _kind(frame) == places.APP][:3]
    with_variables = (in_app[:1] or [0]) if brief else [0, 1, *in_app]
    # The app's frames are kept however deep in a package the exception began.
    far = [index for index in in_app if index >= MAX_FRAMES - len(in_app)]
    near = [index for index in range(min(len(positions), MAX_FRAMES)) if index not in far][: MAX_FRAMES - len(far)]
    described = []
    for index in sorted(near + far):
        frame, line = positions[index]
        fields = _describe(frame, line)
        if index in with_variables:
            fields["variables"] = variables.of_frame(frame, fields.get("code", ""), brief)
        described.append(fields)
    return described


def _positions(traceback: TracebackType | None) -> list[Position]:
    """A traceback ends at the frame that caught the exception, so that frame's callers are added."""
    callers = _stack(traceback.tb_frame.f_back) if traceback else []
    positions = []
    while traceback is not None:
        if _kind(traceback.tb_frame) != places.OURS:
            positions.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return positions[::-1] + [(frame, frame.f_lineno) for frame in callers]


def _stack(frame: FrameType | None) -> list[FrameType]:
    stack = []
    while frame is not None and (kind := _kind(frame)) != places.LOOP:
        if kind != places.OURS:
            stack.append(frame)
        frame = frame.f_back
    return stack


def in_app() -> list[Frame] | None:
    """The app's innermost frame on this stack, or else the one that gave this thread its job."""
    frame: FrameType | None = sys._getframe()
    kind_of = places.kind
    while frame is not None:
        kind = kind_of(frame.f_code.co_filename)
        if kind == places.APP:
            return [_describe(frame, frame.f_lineno)]
        if kind == places.LOOP:
            break
        frame = frame.f_back
    return job.origin


def of_caller(packages: tuple[str, ...]) -> list[Frame]:
    """The app's frame, or with none the innermost three outside these packages."""
    found = in_app()
    if found is not None:
        return found
    outside = [frame for frame in _stack(sys._getframe()) if _package(frame) not in packages]
    return [_describe(frame, frame.f_lineno) for frame in outside[:3]]


def _package(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name.partition(".")[0] if type(name) is str else ""


def _kind(frame: FrameType) -> str:
    # One wrapper of ours bears the name of logging's file.
    if frame.f_code.co_name == "wrapper" and patch.is_ours(frame):
        return places.OURS
    return places.kind(frame.f_code.co_filename)


def _describe(frame: FrameType, line: int | None) -> Frame:
    code = frame.f_code
    fields: Frame = {"function": code.co_name, "file": places.absolute(code.co_filename)}
    fields["library"] = places.kind(code.co_filename) != places.APP
    if line is not None and line > 0:
        fields["line"] = line
    text = places.line_text(code.co_filename, line)
    if text is not None:
        fields["code"] = text
    return fields
