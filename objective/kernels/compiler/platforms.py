"""The systems that kernels are built for. setup.py reads this file too, so it imports nothing of vividq."""

import os
import sys
from typing import NamedTuple

X86_LEVELS = ("x86-64-v4", "x86-64-v3", "x86-64")  # LLVM's names for AVX-512, AVX2 and neither.
NEON = ("generic",)  # Every 64-bit ARM processor has NEON, and LLVM uses it by default.


class Platform(NamedTuple):
    """An operating system on an architecture."""

    tag: str  # A wheel's.
    triple: str  # LLVM's name for it.
    zig_target: str
    processors: tuple[str, ...]  # Each gets code of its own. The best is first.


PLATFORMS = {
    "linux-x86_64": Platform(
        "manylinux_2_17_x86_64", "x86_64-unknown-linux-gnu", "x86_64-linux-gnu.2.17", X86_LEVELS
    ),
    "linux-aarch64": Platform(
        "manylinux_2_17_aarch64", "aarch64-unknown-linux-gnu", "aarch64-linux-gnu.2.17", NEON
    ),
    "win32-AMD64": Platform("win_amd64", "x86_64-w64-windows-gnu", "x86_64-windows-gnu", X86_LEVELS),
    "darwin-arm64": Platform("macosx_11_0_arm64", "arm64-apple-macosx11.0.0", "aarch64-macos.11.0", NEON),
    "darwin-x86_64": Platform(  # macOS hides AVX-512 from a program until that first uses it.
        "macosx_10_15_x86_64", "x86_64-apple-macosx10.15.0", "x86_64-macos.10.15", X86_LEVELS[1:]
    ),
}


def host() -> str:
    """Name this Python's platform as `PLATFORMS` does, by ``sys.platform`` and the machine."""
    if sys.platform == "win32":  # An x86-64 Python also runs on ARM, so the machine is the interpreter's.
        return "win32-ARM64" if "(ARM64)" in sys.version else "win32-AMD64"
    return f"{sys.platform}-{os.uname().machine}"


def obstacle() -> "str | None":  # Quoted, so that an old Python gets as far as the message.
    """Say in one sentence why this Python cannot load kernels, if it cannot."""
    if sys.version_info < (3, 11):  # noqa: UP036
        return f"vividq needs Python 3.11 or later, and this is {sys.version.split()[0]}."
    if sys.implementation.name != "cpython" or sys.maxsize < 2**32 or "free-threading" in sys.version:
        return "vividq needs the standard 64-bit CPython, and not a free-threaded build."
    if host() not in PLATFORMS:
        return f"vividq runs on Linux and macOS, with x86-64 or ARM, and x86-64 Windows, but not {host()}."
    return None
