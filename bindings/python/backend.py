"""The PEP 517 build backend. It uses the standard library alone, so pip needs no network."""

from __future__ import annotations

import base64
import hashlib
import io
import os
import pathlib
import re
import shlex
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile

HERE = pathlib.Path(__file__).resolve().parent
# A source archive carries its own copy of what it needs from the top of the checkout.
TOP = HERE if (HERE / "configure.ac").exists() else HERE.parents[1]
LIBRARY = TOP / "src" / "libhptop"
VERSION = re.findall(r"AC_INIT\(\[hptop\], \[(.*?)\]", (TOP / "configure.ac").read_text())[0]
NAME = f"hptop-{VERSION}"
METADATA = f"""Metadata-Version: 2.1
Name: hptop
Version: {VERSION}
Summary: Count perf events around a block of Python
License: MIT
Requires-Python: >=3.8
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
""".encode()


def _package_files() -> list[pathlib.Path]:
    return [*sorted((HERE / "hptop").glob("*.py")), HERE / "hptop" / "py.typed"]


def _compile_library() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library = pathlib.Path(folder, "libhptop.so")
        command = [
            *shlex.split(os.environ.get("CC", "cc")),
            "-std=gnu11",
            "-O2",
            "-D_GNU_SOURCE",
            "-shared",
            "-fPIC",
            "-pthread",
            f"-Wl,--version-script={LIBRARY / 'libhptop.map'}",
            "-o",
            str(library),
            *map(str, sorted(LIBRARY.glob("*.c"))),
            "-lpfm",
            "-lm",
        ]
        try:
            subprocess.run(command, check=True)
        except (OSError, subprocess.CalledProcessError):
            raise SystemExit(
                "cannot compile libhptop; it needs a C compiler and libpfm4's headers "
                "(on Debian, gcc and libpfm4-dev)"
            ) from None
        return library.read_bytes()


def _record_line(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    tag = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
    info = f"{NAME}.dist-info"
    files = {f"hptop/{path.name}": path.read_bytes() for path in _package_files()}
    files["hptop/libhptop.so"] = _compile_library()
    files[f"{info}/LICENSE"] = (TOP / "LICENSE").read_bytes()
    files[f"{info}/METADATA"] = METADATA
    files[
        f"{info}/WHEEL"
    ] = f"Wheel-Version: 1.0\nGenerator: hptop\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = "".join(_record_line(path, content) for path, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = pathlib.Path(wheel_directory, f"{NAME}-{tag}.whl")
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    sdist = pathlib.Path(sdist_directory, f"{NAME}.tar.gz")
    metadata = tarfile.TarInfo(f"{NAME}/PKG-INFO")
    metadata.size = len(METADATA)
    with tarfile.open(sdist, "w:gz") as archive:
        archive.addfile(metadata, io.BytesIO(METADATA))
        for path in HERE / "pyproject.toml", HERE / "backend.py", *_package_files():
            archive.add(path, f"{NAME}/{path.relative_to(HERE)}")
        for path in (
            TOP / "configure.ac",
            TOP / "LICENSE",
            LIBRARY / "libhptop.map",
            *LIBRARY.glob("*.[ch]"),
        ):
            archive.add(path, f"{NAME}/{path.relative_to(TOP)}")
    return sdist.name
