"""Loads libhptop, and declares its functions."""

import ctypes
import pathlib
from ctypes import c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p

ERROR_SIZE = 512
THIS_THREAD = 1
FORMATS = {"text": 0, "csv": 1, "json": 2}
NO_HEADER = 0x100


def _load() -> ctypes.PyDLL:
    """PyDLL keeps the interpreter's lock, so that two threads are never inside one handle."""
    bundled = pathlib.Path(__file__).with_name("libhptop.so")
    loaded = ctypes.PyDLL(str(bundled) if bundled.exists() else "libhptop.so.1", use_errno=True)

    def declare(name: str, result: object, *arguments: object) -> None:
        function = getattr(loaded, f"hptop_{name}")
        function.restype, function.argtypes = result, arguments

    declare("create", c_void_p, c_char_p, c_uint, c_char_p, c_size_t)
    declare("destroy", None, c_void_p)
    declare("start", c_int, c_void_p)
    declare("resume", c_int, c_void_p)
    declare("stop", c_int, c_void_p)
    declare("name", c_char_p, c_void_p, c_size_t)
    declare("value", c_double, c_void_p, c_char_p)
    declare("running", c_double, c_void_p, c_char_p)
    declare("reason", c_char_p, c_void_p, c_char_p)
    declare("user_only", c_int, c_void_p, c_char_p)
    declare("set_column", c_int, c_void_p, c_char_p, c_char_p)
    declare("report_text", c_char_p, c_void_p, c_uint, c_double)
    return loaded


library = _load()
