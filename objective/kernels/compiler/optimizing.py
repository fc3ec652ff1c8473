"""From a module of kernels to LLVM code, by way of Numba, and to the C functions that call that code."""

import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from numba import njit, types

from vividq.objective.kernels import library
from vividq.objective.kernels.compiler.intrinsics import Kind
from vividq.objective.kernels.compiler.shapes import c_check
from vividq.objective.kernels.compiler.signatures import (
    Signature,
    c_fields,
    entry_point,
    signatures,
    word_count,
)

_OPTIONS: dict[str, Any] = {
    "boundscheck": library.CHECKS_BOUNDS,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}
_KERNELS: list[Any] = []


def _kernel(function: Callable[..., object]) -> object:
    _KERNELS.append(njit(**_OPTIONS)(function))
    return _KERNELS[-1]


# In this process the declarations compile. Inner functions count no references for threads to fight over.
vars(library).update(kernel=_kernel, inner=njit(**_INNER_OPTIONS))


def optimize(module: str, scratch: Path) -> tuple[llvm.ModuleRef, str]:
    """Return the LLVM code of a module's kernels, and the C source of the rest of its library."""
    sys.pycache_prefix = str(scratch)  # Cached bytecode can miss an edit that kept a file's size.
    name = import_module(f"{library.PACKAGE}.{module}").__name__
    sys.pycache_prefix = None
    code, glue = llvm.parse_assembly(""), f"#define CHECKS_BOUNDS {library.CHECKS_BOUNDS:d}\n"
    glue += (library.FOLDER / "compiler/runtime.c").read_text("utf-8")
    for dispatcher in [kernel for kernel in _KERNELS if kernel.py_func.__module__ == name]:
        entries = {
            f"entry_{dispatcher.__name__}_{n}": s for n, s in enumerate(signatures(dispatcher.py_func))
        }
        for entry, signature in entries.items():
            code.link_in(_optimized(dispatcher, signature.kind, entry))
        glue += _c_function(dispatcher.py_func, entries)
    return code, glue


def _optimized(dispatcher: Any, signature: Kind, entry: str) -> llvm.ModuleRef:  # noqa: ANN401
    """Return one signature's LLVM code, in which only the entry point is visible."""
    dispatcher.compile(signature)
    compiled = dispatcher.overloads[signature.args]
    code = llvm.parse_assembly(compiled.library.get_llvm_str())
    with compiled.target_context.push_code_library(compiled.library):
        code.link_in(llvm.parse_assembly(str(entry_point(compiled, entry))))
    for symbol in (*code.functions, *code.global_variables):
        if not symbol.is_declaration and symbol.name != entry:
            # Numba's NRT_decref holds an instruction of this machine's, so runtime.c has its own.
            symbol.linkage = "available_externally" if symbol.name == "NRT_decref" else "internal"
    passes, machine = (
        llvm.create_new_module_pass_manager(),
        llvm.Target.from_default_triple().create_target_machine(),
    )
    passes.add_global_dead_code_eliminate_pass()
    passes.run(code, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return code


def _c_function(function: Callable[..., object], entries: dict[str, Signature]) -> str:
    """Return the function that library.py calls, with its table of signatures."""
    name, parameters = function.__name__, tuple(inspect.signature(function).parameters)
    text, rows, words = "", "", 0
    for entry, signature in entries.items():
        arguments, result = types.Tuple(signature.kind.args), signature.kind.return_type
        text += f"""
            int {entry}(Word *);
            {c_check(f"{entry}_check", signature.shapes)}
            static const Field {entry}_in[] = {{{", ".join(c_fields(arguments, name, parameters))}}};
            static const Field {entry}_out[] = {{{", ".join(c_fields(result, name))}}};"""
        rows += f"{{{entry}, {entry}_check, {entry}_in, {entry}_out}}, "
        words = max(words, word_count(arguments), word_count(result))
    return f"""{text}
        EXPORT Object *vividq_{name}(Object *arguments, Object *as_array) {{
            static const Signature signatures[] = {{{rows}{{0}}}};
            Word words[{words}];
            return call(signatures, words, arguments, as_array);
        }}"""
