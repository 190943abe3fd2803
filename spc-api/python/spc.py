"""An application's own counters and sections, shown live by spc-top.

It needs only the standard library. Where libspc.so is not preloaded, every call does nothing.

    cells = spc.Sum("cells")
    with spc.Section("solve"):
        cells.add(4096)
        spc.declare(flops=8e6)

Any thread may make and use a counter at any time, and the same arguments give the same counter
again. A unit is "", "bytes" or a word of your own.
"""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Iterable, Iterator
from contextlib import ContextDecorator, contextmanager
from ctypes import PYFUNCTYPE, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

__all__ = ["Gauge", "Histogram", "Section", "Sum", "Timer", "Watermark", "declare"]

_TEXT = (c_char_p, c_size_t)
_LEAST, _MOST = -(2**63), 2**63 - 1


class _Table(ctypes.Structure):
    """As in include/spc.h. The calls are too short to be worth letting go of the GIL."""

    _fields_ = (
        ("counter", PYFUNCTYPE(c_void_p, *_TEXT, c_int32, *_TEXT, c_void_p, c_size_t)),
        ("add", PYFUNCTYPE(None, c_void_p, c_int64)),
        ("set", PYFUNCTYPE(None, c_void_p, c_int64)),
        ("observe", PYFUNCTYPE(None, c_void_p, c_int64)),
        ("add_seconds", PYFUNCTYPE(None, c_void_p, c_double)),
        ("now", PYFUNCTYPE(c_uint64)),
        ("add_since", PYFUNCTYPE(None, c_void_p, c_uint64)),
        ("section", PYFUNCTYPE(c_void_p, *_TEXT)),
        # These two take a pointer that is converted already, which halves their cost.
        ("start", PYFUNCTYPE(None)),
        ("stop", PYFUNCTYPE(None)),
        ("begin", PYFUNCTYPE(None, *_TEXT)),
        ("end", PYFUNCTYPE(None, *_TEXT)),
        ("declare", PYFUNCTYPE(None, c_double, c_double)),
    )


def _find_table() -> _Table | None:
    try:
        return _Table.in_dll(ctypes.CDLL(None), "spc_api_v1")
    except (OSError, TypeError, ValueError):
        return None


# Reading a table's field makes a new object each time. Without the library, all are None.
_table = _find_table()
_api = SimpleNamespace(**{name: getattr(_table, name, None) for name, *_ in _Table._fields_})


def _text(text: str) -> tuple[bytes, int]:
    encoded = text.encode(errors="replace")
    return encoded, len(encoded)


def _integer(number: int) -> int:
    """ctypes would wrap a large one. A float is an error with or without the library."""
    return max(_LEAST, min(operator.index(number), _MOST))


def _counter(name: str, kind: int, unit: str = "", edges: Iterable[int] = ()) -> int | None:
    listed = [_integer(edge) for edge in edges]
    arguments = (*_text(name), kind, *_text(unit), (c_int64 * len(listed))(*listed), len(listed))
    handle: int | None = _api.counter and _api.counter(*arguments)
    return handle


def _update(function: Any, handle: int | None, amount: int) -> None:
    if type(amount) is not int or not _LEAST <= amount <= _MOST:
        amount = _integer(amount)
    if handle:
        function(handle, amount)


@functools.lru_cache(maxsize=1024)
def _section(name: str) -> object:
    address = _api.section and _api.section(*_text(name))
    return address and c_void_p.from_param(address)


class Sum:
    """Only grows, and is also shown as a rate."""

    def __init__(self, name: str, unit: str = "") -> None:
        self._handle = _counter(name, 0, unit)

    def add(self, amount: int = 1) -> None:
        _update(_api.add, self._handle, amount)


class Gauge:
    """A level that rises and falls."""

    def __init__(self, name: str, unit: str = "") -> None:
        self._handle = _counter(name, 1, unit)

    def set(self, level: int) -> None:
        _update(_api.set, self._handle, level)

    def add(self, change: int) -> None:
        _update(_api.add, self._handle, change)


class Watermark:
    """The highest of the values that it has observed."""

    def __init__(self, name: str, unit: str = "") -> None:
        self._handle = _counter(name, 2, unit)

    def observe(self, level: int) -> None:
        _update(_api.observe, self._handle, level)


class Timer:
    """A sum of times."""

    def __init__(self, name: str) -> None:
        self._handle = _counter(name, 3)

    def add(self, seconds: float) -> None:
        if self._handle:
            _api.add_seconds(self._handle, float(seconds))

    @contextmanager
    def time(self) -> Iterator[None]:
        """Adds the time that a `with` block takes."""
        start = self._handle and _api.now()
        try:
            yield
        finally:
            if self._handle:
                _api.add_since(self._handle, start)


class Histogram:
    """Counts values in bins: one for each inclusive upper edge, ascending, and one for the rest."""

    def __init__(self, name: str, unit: str = "", *, edges: Iterable[int]) -> None:
        self._handle = _counter(name, 4, unit, edges)

    def observe(self, value: int) -> None:
        _update(_api.observe, self._handle, value)


class Section(ContextDecorator):
    """A named part of the program, as a `with` block or a decorator."""

    def __init__(self, name: str) -> None:
        self._handle = _section(name)

    def __enter__(self) -> Section:
        if self._handle:
            _api.start(self._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._handle:
            _api.stop(self._handle)


def declare(flops: float = 0, bytes: float = 0) -> None:
    """Adds work to the thread's innermost section."""
    if _api.declare:
        _api.declare(float(flops), float(bytes))
