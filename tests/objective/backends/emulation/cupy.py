"""A stand-in for CuPy that runs the unchanged kernels on the CPU, and is stricter about their arguments."""

import re
import shutil
import struct
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from vividq.objective.backends.choice import open_backend

HERE = Path(__file__).parent
C_TYPES = {"int": "i4", "long long": "i8", "unsigned short": "u2", "float": "f4", "double": "f8"}
BUILDS = tempfile.TemporaryDirectory()


class DeviceArray:
    """It offers only `get`, `copy` and its rows, so that host code cannot compute with it by mistake."""

    device = nullcontext()

    def __init__(self, array):
        self._array = array

    def get(self):
        return self._array.copy()

    def copy(self):
        return DeviceArray(self._array.copy())

    def __getitem__(self, rows):
        assert isinstance(rows, int | slice)
        return DeviceArray(self._array[rows])


@cache
def build(code, options):
    if not shutil.which("g++"):
        pytest.skip("emulating the GPU needs g++")
    folder = Path(tempfile.mkdtemp(dir=BUILDS.name))
    (folder / "kernels.cu").write_text(code)
    flags = ["-std=c++20", "-O1", "-g", "-Wall", "-Werror", "-pthread", f"-I{folder}", *options]
    subprocess.run(["g++", *flags, HERE / "launch.cpp", "-o", folder / "launch"], check=True)
    return folder / "launch"


def checked_arrays(code, name, arguments):
    """Hold the arguments to the kernel's signature, which CuPy does not, and return their memory."""
    parameters = re.search(rf"__global__ void [^{{]*?\b{name}\((.*?)\) {{", code, re.DOTALL)[1].split(",")
    arrays = []
    for parameter, argument in zip(parameters, arguments, strict=True):
        kind, star = re.fullmatch(r"\s*(?:const )?([a-z ]+?)(\*?) \w+\s*", parameter).groups()
        assert isinstance(argument, DeviceArray if star else np.generic), parameter
        arrays.append(argument._array if star else np.array(argument))
        assert arrays[-1].dtype == C_TYPES[kind], parameter
        assert arrays[-1].flags.c_contiguous, parameter
    return arrays


class EmulatedCupy:
    """Blocks get at most `threads` threads, since each is a thread of the system."""

    def __init__(self, threads=3, sanitizer=None, edit=str, multiprocessors=40):
        self.threads, self.edit, self.launches = threads, edit, []
        card = SimpleNamespace(attributes={"MultiProcessorCount": multiprocessors})
        self.cuda = SimpleNamespace(Device=lambda: card)
        self.flags = (f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all") if sanitizer else ()

    def open(self, name="cupy", **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "cupy", self)
            return open_backend(name, **options)

    def asarray(self, array):
        return DeviceArray(array.copy(order="K"))

    def zeros(self, shape, dtype):
        return DeviceArray(np.zeros(shape, dtype))

    def empty(self, shape, dtype):
        return DeviceArray(np.full(shape, 30_000, dtype))

    def stack(self, arrays):
        return DeviceArray(np.stack([array._array for array in arrays]))

    def RawModule(self, *, code, options):  # noqa: N802
        program = build(self.edit(code), (*[o for o in options if o.startswith("-D")], *self.flags))
        return mock.Mock(get_function=lambda name: partial(self.launch, program, code, name))

    def launch(self, program, code, name, grid, block, arguments):
        assert grid[0] > 0
        assert 0 < block[0] <= 1024
        arrays = checked_arrays(code, name, arguments)
        self.launches.append((name, grid[0], block[0]))
        data = b"".join(struct.pack("Q", array.nbytes) + array.tobytes() for array in arrays)
        command = [program, name, str(grid[0]), str(min(block[0], self.threads))]
        run = subprocess.run(command, input=data, capture_output=True, timeout=60, check=False)
        if run.returncode:
            raise RuntimeError(run.stderr.decode().strip("=\n"))
        start = 0
        for array in arrays:
            array[...] = np.frombuffer(run.stdout, array.dtype, array.size, start).reshape(array.shape)
            start += array.nbytes
