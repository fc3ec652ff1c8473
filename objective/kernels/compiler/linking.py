"""From LLVM code to a shared library for any platform: LLVM translates it, and Zig links it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm

from vividq.objective.kernels.compiler.platforms import Platform

C_OPTIONS = ["-O2", "-g0", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-mcpu=baseline"]
LINK_OPTIONS = ["-dynamic", "-fstrip", "-OReleaseFast"]
_MATH = "atan2 cbrt ceil cos exp exp2 floor fma fmax fmin fmod log log10 log2 pow rint round sin sqrt trunc"
C_FUNCTIONS = [  # Those that LLVM may call.
    *("free", "malloc", "memcpy", "memmove", "memset"),
    *(name + precision for name in _MATH.split() for precision in ("", "f")),
]

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()


def link(code: llvm.ModuleRef, folder: Path, platform: Platform, cpu: str, name: str) -> Path:
    """Make the library `name` of the code and the folder's glue.c, and return its path."""
    machine = llvm.Target.from_triple(platform.triple).create_target_machine(
        cpu, opt=3, reloc="pic", codemodel="small"
    )
    code = code.clone()
    code.triple, code.data_layout = platform.triple, str(machine.target_data)
    (folder / "kernels.o").write_bytes(machine.emit_object(code))
    glue, target = f"{platform.tag}.o", ("-target", platform.zig_target)
    if not (folder / glue).exists():
        _zig(folder, "cc", *target, *C_OPTIONS, "-c", "glue.c", "-o", glue)
    options = *target, *LINK_OPTIONS, *_system_options(platform, folder)
    _zig(folder, "build-lib", glue, "kernels.o", *options, f"-femit-bin={name}")
    return folder / name


def _system_options(platform: Platform, folder: Path) -> list[str]:
    """Have a library find Python and libc in the process that loads it, as an extension module does."""
    if "macos" in platform.zig_target:
        return ["-fallow-shlib-undefined"]
    if "linux" in platform.zig_target:
        return ["-fno-compiler-rt"]
    # Windows must be told which file has each name. Zig could supply a C library, but takes minutes over it.
    python = sorted(set(re.findall(r"\bPy[A-Za-z]*_\w+", (folder / "glue.c").read_text("utf-8"))))
    exports = {"python3": python, "ucrtbase": C_FUNCTIONS, "ntdll": ["___chkstk_ms == __chkstk"]}
    for name, symbols in exports.items():
        if not (folder / f"{name}.lib").exists():
            (folder / "names.def").write_text(
                "\n".join([f"LIBRARY {name}.dll", "EXPORTS", *symbols]), "utf-8"
            )
            _zig(folder, "dlltool", "-m", "i386:x86-64", "-d", "names.def", "-l", f"{name}.lib")
    return ["-fno-compiler-rt", "-fno-entry", *(f"{name}.lib" for name in exports)]


def _zig(folder: Path, *arguments: str) -> None:
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder.parent / "zig"))
    subprocess.run(
        [sys.executable, "-m", "ziglang", *arguments], cwd=folder, env=os.environ | caches, check=True
    )
