"""Numba optimises each kernel, LLVM translates it for each kind of processor, and Zig links the libraries."""

import argparse
import inspect
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import llvmlite.binding as llvm
from filelock import FileLock
from numba import njit, types
from numba.core.errors import NumbaError

from vividq.objective.kernels import library
from vividq.objective.kernels.compiler.intrinsics import Kind
from vividq.objective.kernels.compiler.signatures import c_fields, entry_point, signatures, word_count
from vividq.objective.kernels.library import COMPILED, FOLDER, PACKAGE, SUFFIX, X86_LEVELS, library_path

C_OPTIONS = ["-O2", "-g0", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-mcpu=baseline"]
# A library finds Python and the C library in the process that loads it, as an extension module does.
SYSTEM_OPTIONS = {
    "darwin": ["-fallow-shlib-undefined"],
    "win32": ["-lc", f"-L{sys.base_prefix}/libs", "-lpython3"],
}.get(sys.platform, ["-fno-compiler-rt"])
LINK_OPTIONS = ["-dynamic", "-fstrip", "-OReleaseFast", *SYSTEM_OPTIONS]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}
_KERNELS: list[Any] = []


def main() -> None:
    """Compile what the command line asks for, a module on each core."""
    every = ["generic"] if library.processor() == "generic" else list(X86_LEVELS)
    parser = argparse.ArgumentParser(description="Compile the kernels that are stale.")
    parser.add_argument("modules", nargs="*", default=_modules(), help="by default, all of them")
    parser.add_argument("--processor", choices=every, help="by default, all of this architecture")
    arguments = parser.parse_args()
    cpus = [arguments.processor] if arguments.processor else every
    COMPILED.mkdir(exist_ok=True)
    with FileLock(COMPILED / "lock"):  # Processes that miss the same library wait for the first.
        stale = [m for m in arguments.modules if not all(library_path(m, cpu).exists() for cpu in cpus)]
        stale.sort(key=lambda module: -len(library.sources(module)))  # The longest jobs tend to come first.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        with ProcessPoolExecutor(max(min(cores, len(stale)), 1)) as pool:
            try:
                list(pool.map(build, stale, [cpus] * len(stale)))
            except NumbaError as error:
                sys.exit(str(error))
        wanted = {library_path(module, cpu) for module in _modules() for cpu in every}
        for path in set(COMPILED.glob(f"*{SUFFIX}")) - wanted:
            with suppress(OSError):  # Windows keeps a library that is in use.
                path.unlink()


def _modules() -> list[str]:
    """Return the names of the modules that declare kernels."""
    paths = [
        path for path in sorted(FOLDER.rglob("*.py")) if "@kernel" in path.read_text("utf-8").split("\n")
    ]
    return [".".join(path.relative_to(FOLDER).with_suffix("").parts) for path in paths]


def _kernel(function: Callable[..., object]) -> object:
    _KERNELS.append(njit(**_OPTIONS)(function))
    return _KERNELS[-1]


# In this process the declarations compile. Inner functions count no references for threads to fight over.
vars(library).update(kernel=_kernel, inner=njit(**_INNER_OPTIONS))


def build(module: str, cpus: list[str]) -> None:
    """Write a module's library for each kind of processor."""
    targets = {cpu: library_path(module, cpu) for cpu in cpus}
    with TemporaryDirectory(dir=COMPILED) as temporary:
        folder, glue = Path(temporary), (FOLDER / "compiler/runtime.c").read_text("utf-8")
        sys.pycache_prefix = temporary  # Cached bytecode can miss an edit that kept a file's size.
        name = import_module(f"{PACKAGE}.{module}").__name__
        sys.pycache_prefix = None
        library.read_source.cache_clear()
        if library_path(module, cpus[0]) != targets[cpus[0]]:
            raise RuntimeError(f"The source of {module} changed while it was being compiled.")
        code = llvm.parse_assembly("")
        for dispatcher in [kernel for kernel in _KERNELS if kernel.py_func.__module__ == name]:
            entries = {
                f"entry_{dispatcher.__name__}_{n}": s for n, s in enumerate(signatures(dispatcher.py_func))
            }
            for entry, signature in entries.items():
                code.link_in(_optimized(dispatcher, signature, entry))
            glue += _c_function(dispatcher.py_func, entries)
        (folder / "glue.c").write_text(glue, "utf-8")
        _zig(folder, "cc", *C_OPTIONS, "-c", "glue.c", "-o", "glue.o")
        for cpu, target in targets.items():
            machine = llvm.Target.from_default_triple().create_target_machine(
                cpu, opt=3, reloc="pic", codemodel="small"
            )
            (folder / "kernels.o").write_bytes(machine.emit_object(code.clone()))
            linked = folder / target.name
            _zig(folder, "build-lib", "glue.o", "kernels.o", *LINK_OPTIONS, f"-femit-bin={linked}")
            linked.replace(target)


def _optimized(dispatcher: Any, signature: Kind, entry: str) -> llvm.ModuleRef:  # noqa: ANN401
    """Return one signature's LLVM code, in which only the entry point is visible."""
    dispatcher.compile(signature)
    compiled = dispatcher.overloads[signature.args]
    code = llvm.parse_assembly(compiled.library.get_llvm_str())
    with compiled.target_context.push_code_library(compiled.library):
        code.link_in(llvm.parse_assembly(str(entry_point(compiled, entry))))
    for symbol in (*code.functions, *code.global_variables):
        if not symbol.is_declaration and symbol.name != entry:
            symbol.linkage = "internal"
    passes, machine = (
        llvm.create_new_module_pass_manager(),
        llvm.Target.from_default_triple().create_target_machine(),
    )
    passes.add_global_dead_code_eliminate_pass()
    passes.run(code, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return code


def _c_function(function: Callable[..., object], entries: dict[str, Kind]) -> str:
    """Return the function that library.py calls, with its table of signatures."""
    name, parameters = function.__name__, tuple(inspect.signature(function).parameters)
    text, rows, words = "", "", 0
    for entry, signature in entries.items():
        arguments, result = types.Tuple(signature.args), signature.return_type
        text += f"""
            int {entry}(Word *);
            static const Field {entry}_in[] = {{{", ".join(c_fields(arguments, name, parameters))}}};
            static const Field {entry}_out[] = {{{", ".join(c_fields(result, name))}}};"""
        rows += f"{{{entry}, {entry}_in, {entry}_out}}, "
        words = max(words, word_count(arguments), word_count(result))
    return f"""{text}
        EXPORT Object *vividq_{name}(Object *arguments, Object *as_array) {{
            static const Signature signatures[] = {{{rows}{{0}}}};
            Word words[{words}];
            return call(signatures, words, arguments, as_array);
        }}"""


def _zig(folder: Path, *arguments: str) -> None:
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder))
    subprocess.run(
        [sys.executable, "-m", "ziglang", *arguments], cwd=folder, env=os.environ | caches, check=True
    )
