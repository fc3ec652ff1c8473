"""Build the source archive and every platform's wheel into a folder, and check them: ``make wheels``."""

import argparse
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import pefile
from macholib import mach_o
from macholib.MachO import MachO
from macholib.SymbolTable import SymbolTable

import vividq
from vividq.objective.kernels.compiler.linking import C_FUNCTIONS
from vividq.objective.kernels.compiler.platforms import PLATFORMS

ROOT = Path(__file__).parents[1]
# What every macOS has in libSystem, beside the functions that LLVM may call anywhere.
MACOS_FUNCTIONS = {*C_FUNCTIONS, "bzero", "__bzero", "memset_pattern16", "__sincos_stret", "dyld_stub_binder"}


def main() -> None:
    """Build and check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="*", default=list(PLATFORMS), help=f"of {', '.join(PLATFORMS)}")
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--url", help="where the files will be published; by default, the folder")
    arguments = parser.parse_args()
    out, platforms = arguments.out.resolve(), arguments.platforms
    # One call, so that Numba optimises each kernel once for all platforms.
    _run(ROOT / "objective/kernels/compiler", *(f"--platform={name}" for name in platforms))
    build = "-m", "build", "--no-isolation", "--outdir", out, ROOT
    _run(*build, "--sdist")
    wheels = {
        name: out / f"vividq-{vividq.__version__}-cp311-abi3-{PLATFORMS[name].tag}.whl" for name in platforms
    }
    for name, wheel in wheels.items():
        _run(*build, "--wheel", VIVIDQ_PLATFORM=name)
        if faults := sorted(set(_faults(name, wheel))):
            sys.exit(f"{wheel.name}: {'; '.join(faults)}")
        print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB, checked")
    if len(wheels) < len(PLATFORMS):  # A list of only these would have the others build from source.
        return
    source = out / f"vividq-{vividq.__version__}.tar.gz"
    (out / "requirements.txt").write_text(
        requirements(wheels, source, arguments.url or out.as_uri()), "utf-8"
    )


def requirements(wheels: dict[str, Path], source: Path, url: str) -> str:
    """Return a file for ``pip install -r``, which takes the wheel that fits, or else the source archive."""
    systems = [name.split("-") for name in wheels]
    fits = [f'sys_platform == "{system}" and platform_machine == "{machine}"' for system, machine in systems]
    none_fits = [f'(sys_platform != "{s}" or platform_machine != "{machine}")' for s, machine in systems]
    files = zip([*wheels.values(), source], [*fits, " and ".join(none_fits)], strict=True)
    return "".join(
        f"vividq @ {url}/{path.name}#sha256={sha256(path.read_bytes()).hexdigest()} ; {marker}\n"
        for path, marker in files
    )


def _faults(platform: str, wheel: Path) -> Iterator[str]:
    """Yield the ways in which a wheel needs more than its tag promises."""
    _run("-m", "abi3audit", "--strict", wheel)
    tag = PLATFORMS[platform].tag
    if "manylinux" in tag:
        shown = json.loads(_run("-m", "auditwheel", "show", "--json", wheel))
        glibc = [int(name.split("_")[2]) for name in (shown["overall_tag"], tag) if "manylinux" in name]
        if len(glibc) < 2 or glibc[0] > glibc[1] or shown["external_libs"]:
            yield f"auditwheel finds {shown['overall_tag']} and {shown['external_libs']}"
        return
    with TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        for name in [name for name in archive.namelist() if name.endswith((".so", ".pyd"))]:
            path = archive.extract(name, folder)
            yield from _macos_faults(path, tag) if "macosx" in tag else _windows_faults(path)


def _macos_faults(path: str, tag: str) -> Iterator[str]:
    _, major, minor, machine = tag.split("_", 3)
    (header,) = (library := MachO(path)).headers
    commands = {load.cmd: command for load, command, _ in header.commands}
    if mach_o.CPU_TYPE_NAMES[header.header.cputype].lower() != machine:
        yield "a library is for another processor"
    if commands[mach_o.LC_BUILD_VERSION].minos > int(major) << 16 | int(minor) << 8:
        yield "a library needs a newer macOS"
    if machine == "arm64" and mach_o.LC_CODE_SIGNATURE not in commands:
        yield "a library is not signed"
    yield from (f"it needs {name}" for *_, name in header.walkRelocatables() if "libSystem" not in name)
    needed = {name.decode().removeprefix("_") for _, name in SymbolTable(library).undefsyms}
    yield from (f"it needs {name}" for name in needed - MACOS_FUNCTIONS if not name.startswith("Py"))


def _windows_faults(path: str) -> Iterator[str]:
    with pefile.PE(path) as library:
        if library.FILE_HEADER.Machine != pefile.MACHINE_TYPE["IMAGE_FILE_MACHINE_AMD64"]:
            yield "a library is for another processor"
        needed = {entry.dll.decode() for entry in library.DIRECTORY_ENTRY_IMPORT}
    yield from (f"it needs {name}" for name in needed - {"python3.dll", "ucrtbase.dll", "ntdll.dll"})


def _run(*arguments: str | Path, **variables: str) -> str:
    """Run Python, and stop with its output if it fails."""
    command = [sys.executable, "-P", *arguments]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    if run.returncode:
        sys.exit(run.stdout + run.stderr)
    return run.stdout


if __name__ == "__main__":
    main()
