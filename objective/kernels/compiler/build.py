"""Finding the libraries that are stale, and building them, a module of kernels on each core."""

import argparse
import multiprocessing
import os
import runpy
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from vividq.objective.kernels import library
from vividq.objective.kernels.compiler.platforms import PLATFORMS, host
from vividq.objective.kernels.library import COMPILED, FOLDER, library_path

Target = tuple[str, str]  # A platform, and one of its processors.


class CompileError(Exception):
    """A module cannot be compiled."""


def main() -> None:
    """Compile what the command line asks for."""
    parser = argparse.ArgumentParser(description="Compile the kernels that are stale.")
    parser.add_argument("modules", nargs="*", default=_modules(), help="by default, all of them")
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="by default, this one")
    parser.add_argument("--processor", choices=PLATFORMS[host()].processors, help="by default, every kind")
    arguments = parser.parse_args()
    platforms = arguments.platform or [host()]
    targets = [(p, cpu) for p in platforms for cpu in PLATFORMS[p].processors]
    targets = [target for target in targets if arguments.processor in (None, target[1])]
    COMPILED.mkdir(exist_ok=True)
    with FileLock(COMPILED / "lock"):  # Processes that miss the same library wait for the first.
        for platform in platforms:
            _remove_outdated(platform)
        missing = {m: [t for t in targets if not library_path(m, *t).exists()] for m in arguments.modules}
        try:
            _build_all({module: lacking for module, lacking in missing.items() if lacking})
        except CompileError as error:
            sys.exit(str(error))


def _modules() -> list[str]:
    """Return the names of the modules that declare kernels."""
    paths = [
        path for path in sorted(FOLDER.rglob("*.py")) if "@kernel" in path.read_text("utf-8").split("\n")
    ]
    return [".".join(path.relative_to(FOLDER).with_suffix("").parts) for path in paths]


def _remove_outdated(platform: str) -> None:
    """Remove a platform's libraries of earlier source, and all of them if the compilers have changed."""
    current = {library_path(m, platform, cpu) for m in _modules() for cpu in PLATFORMS[platform].processors}
    stamp = library.folder_for(platform) / "compilers.txt"
    versions = "".join(f"{name} {version(name)}\n" for name in ("numba", "llvmlite", "ziglang"))
    kept = {stamp, *current} if stamp.exists() and stamp.read_text("utf-8") == versions else set()
    stamp.parent.mkdir(exist_ok=True)
    for path in set(stamp.parent.iterdir()) - kept:
        with suppress(PermissionError):  # Windows keeps a library that is in use.
            path.unlink()
    if not kept:
        stamp.write_text(versions, "utf-8")


def _build_all(missing: dict[str, list[Target]]) -> None:
    modules = sorted(missing, key=lambda module: -len(library.sources(module)))  # These tend to take longest.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    start = (str(FOLDER / "compiler/__main__.py"),)
    with (
        TemporaryDirectory(dir=COMPILED) as scratch,
        ProcessPoolExecutor(
            min(cores, 32), multiprocessing.get_context("spawn"), runpy.run_path, start
        ) as pool,
    ):
        paths = [{target: library_path(module, *target) for target in missing[module]} for module in modules]
        list(pool.map(_build, modules, paths, repeat(Path(scratch))))


def _build(module: str, paths: dict[Target, Path], scratch: Path) -> None:
    """Write a module's library for each target. Only worker processes import the compilers."""
    from numba.core.errors import NumbaError

    from vividq.objective.kernels.compiler.linking import link
    from vividq.objective.kernels.compiler.optimizing import optimize

    try:
        code, glue = optimize(module, scratch)
    except (NumbaError, TypeError) as error:
        raise CompileError(f"{module}: {error}") from None
    library.read_source.cache_clear()
    if any(library_path(module, *target) != path for target, path in paths.items()):
        raise CompileError(f"The source of {module} changed while it was being compiled.")
    folder = scratch / module
    folder.mkdir()
    (folder / "glue.c").write_text(glue, "utf-8")
    for (platform, cpu), path in paths.items():
        link(code, folder, PLATFORMS[platform], cpu, path.name).replace(path)
