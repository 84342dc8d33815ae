"""Counts perf events around a block of code.

    with hptop.Counters("task-clock,page-faults") as counters:
        work()
    print(counters["page-faults"])
"""

from __future__ import annotations

import ctypes
import errno
import itertools
import math
import os
import weakref
from typing import Iterable, Iterator, Literal, Mapping, Optional

from ._library import ERROR_SIZE, FORMATS, NO_HEADER, THIS_THREAD, library

__all__ = ["Counters"]


def _encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError("a name or value cannot hold a NUL")
    return text.encode(errors="surrogateescape")


def _known(number: float) -> float | None:
    return None if math.isnan(number) else number


class Counters(Mapping[str, Optional[float]]):
    """Counters on this thread and, unless `this_thread`, on those that it starts from now on.

    It maps the names of events, of their ratios and "elapsed" to values. Times are seconds. A value
    that this machine cannot count is None, and reason() says why. Each `with` block counts from
    zero.
    Raises ValueError for an event that does not exist.
    """

    def __init__(
        self, events: str | Iterable[str] = "default", *, this_thread: bool = False
    ) -> None:
        error = ctypes.create_string_buffer(ERROR_SIZE)
        listed = _encode(events if isinstance(events, str) else ",".join(events))
        self._pointer: int = library.hptop_create(
            listed, THIS_THREAD * this_thread, error, ERROR_SIZE
        )
        if not self._pointer:
            raise (MemoryError if ctypes.get_errno() == errno.ENOMEM else ValueError)(
                error.value.decode()
            )
        self._destroy = weakref.finalize(self, library.hptop_destroy, self._pointer)
        names = (library.hptop_name(self._pointer, index) for index in itertools.count())
        self._names: list[str] = [name.decode() for name in itertools.takewhile(bool, names)]

    @property
    def _handle(self) -> int:
        if not self._destroy.alive:
            raise ValueError("the counters are closed")
        return self._pointer

    def _name(self, name: str) -> bytes:
        if not isinstance(name, str) or name.lower() not in map(str.lower, self._names):
            raise KeyError(name)
        return name.encode()

    def close(self) -> None:
        """Releases the descriptors now, rather than when the object is collected."""
        self._destroy()

    def start(self) -> None:
        """Counts from zero."""
        if library.hptop_start(self._handle):
            raise RuntimeError("the counters are running already")

    def resume(self) -> None:
        """Adds to what was counted before."""
        if library.hptop_resume(self._handle):
            raise RuntimeError("the counters are running already")

    def stop(self) -> None:
        """Does nothing if they are stopped."""
        library.hptop_stop(self._handle)

    def __enter__(self) -> Counters:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __getitem__(self, name: str) -> float | None:
        return _known(library.hptop_value(self._handle, self._name(name)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def running(self, name: str) -> float | None:
        """The percentage of the time for which it was counted; its value is scaled from that."""
        return _known(library.hptop_running(self._handle, self._name(name)))

    def reason(self, name: str) -> str | None:
        """Why its value is None, or None if it is known."""
        text: bytes | None = library.hptop_reason(self._handle, self._name(name))
        return text.decode(errors="replace") if text else None

    def user_only(self, name: str) -> bool:
        """Whether the kernel's share is missing from its value, as counting that was denied."""
        return bool(library.hptop_user_only(self._handle, self._name(name)))

    def report(
        self,
        format: Literal["text", "csv", "json"] = "text",
        *,
        operations: float = 1,
        columns: Mapping[str, object] | None = None,
        header: bool = True,
    ) -> str:
        """The values, with counts and times divided by `operations`.

        `columns` are the caller's. They come first and stay for later reports. CSV has a header
        only the first time and when a column was added, so a sweep's reports make one table.
        """
        if format not in FORMATS:
            raise ValueError(f"unknown format {format!r}; use text, csv or json")
        if not 0 < operations < math.inf:
            raise ValueError("operations must be a positive number")
        for name, value in (columns or {}).items():
            result = library.hptop_set_column(self._handle, _encode(name), _encode(str(value)))
            if result:
                raise ValueError(
                    f"cannot set column {name[:60]!r}: names must be new and not empty, "
                    "with at most 64 columns of 4096 bytes"
                )
        text: bytes | None = library.hptop_report_text(
            self._handle, FORMATS[format] | NO_HEADER * (not header), operations
        )
        if text is None:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return text.decode()
