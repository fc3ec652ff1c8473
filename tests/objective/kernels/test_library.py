"""Kernels are compiled, rebuilt and called in a scratch copy of the package, in processes of their own."""

import os
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from tests import reference
from vividq.objective.kernels import library
from vividq.objective.kernels.compiler.platforms import host
from vividq.objective.kernels.perception.motion import changes
from vividq.objective.kernels.pixels import paint_pixels
from vividq.objective.kernels.tiles import TILE, Tiles, load_level

TOY = """
from typing import Annotated, NamedTuple
import numpy as np
from vividq.objective.arrays import Floats, Singles
from vividq.objective.kernels.library import kernel
from vividq.objective.kernels.step import STEP
from vividq.objective.kernels.simd import load, sum_of_lanes

class Pair(NamedTuple):
    filled: Annotated[Singles, "rows, 1000"]
    view: Annotated[Floats, "count - 1"]
    scalars: tuple[np.float32, bool, int]

@kernel
def fill(
    rows: Annotated[int, "0 < rows"], values: Annotated[Floats, "count"], scalars: tuple[np.float32, bool]
) -> Pair:
    filled = np.zeros((rows, 1000), np.float32)
    for row in range(rows):
        for column in range(1000):
            filled[row, column] = STEP
    return Pair(filled, values[1:], (scalars[0], not scalars[1], -rows))

@kernel
def read(values: Annotated[Singles, "count"], at: int, as_vector: bool) -> np.float32:
    return sum_of_lanes(load(values, (at,), 4)) if as_vector else values[at]
"""
PRELUDE = """
import sys, numpy as np
from vividq.objective.kernels import library, toy
def fill(rows=2):
    with library.announcing(lambda: print("compiling")):
        return toy.fill(rows, np.arange(3.0), (0.5, False))
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    pytest.importorskip("numba", reason="These tests compile.")
    root = tmp_path_factory.mktemp("checkout")
    shutil.copytree(library.FOLDER.parent, root / "vividq/objective")
    (root / "vividq/__init__.py").touch()
    (root / "vividq/objective/kernels/toy.py").write_text(TOY)
    (root / "vividq/objective/kernels/step.py").write_text("STEP = 1")
    return root


def start(checkout, program, **variables):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    return subprocess.Popen(
        command,
        cwd=checkout,
        env=os.environ | {"VIVIDQ_BOUNDS_CHECK": ""} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def words(process):
    return process.communicate()[0].split()


def test_an_edit_to_an_imported_file_is_compiled_once_and_for_every_process(checkout):
    program = "print(fill().filled.max(), 'numba' in sys.modules)"
    kernels = checkout / "vividq/objective/kernels"
    compiled, step = kernels / "compiled" / host(), kernels / "step.py"
    assert words(start(checkout, program))[-2:] == ["1.0", "False"]
    assert words(start(checkout, program)) == ["1.0", "False"]
    others = {path: path.stat().st_mtime_ns for path in compiled.glob("[!t]*.*")}
    before = step.stat()
    step.write_text("STEP = 2")
    os.utime(step, ns=(before.st_atime_ns, before.st_mtime_ns))  # Python's own cache cannot see this edit.
    outputs = list(map(words, [start(checkout, program) for _ in range(3)]))
    assert ["compiling", "2.0", "False"] in outputs
    assert {output[-2] for output in outputs} == {"2.0"}
    assert len(list(compiled.glob("toy.*"))) == 1
    assert {path: path.stat().st_mtime_ns for path in compiled.glob("[!t]*.*")} == others


def test_libraries_of_other_compilers_are_built_again(checkout):
    words(start(checkout, "fill()"))
    compiled = checkout / "vividq/objective/kernels/compiled" / host()
    (built,) = compiled.glob("toy.*")
    built.write_text("from an older Numba")
    (compiled / "compilers.txt").write_text("numba 0.1")
    assert words(start(checkout, "library._compile(['toy']); print(fill().filled.shape[0])")) == ["2"]


def test_the_checked_build_refuses_an_index_out_of_bounds(checkout):
    program = """
        for arguments in [(7, False), (8, False), (-9, False), (4, True), (5, True), (-1, True)]:
            try:
                print(toy.read(np.ones(8, np.float32), *arguments))
            except IndexError:
                print("refused")
    """
    outputs = words(start(checkout, program, VIVIDQ_BOUNDS_CHECK="1"))
    assert outputs == ["1.0", "refused", "refused", "4.0", "refused", "refused"]


def test_a_condition_on_an_integer_is_checked(checkout):
    assert "ValueError: fill.rows must have 0 < rows" in " ".join(words(start(checkout, "fill(0)")))


@pytest.mark.skipif(sys.platform == "win32", reason="It has no module `resource`.")
def test_results_come_back_whole_and_their_memory_is_freed(checkout):
    program = """
        import resource
        pair = fill()
        assert type(pair) is toy.Pair and pair.scalars == (0.5, True, -2)
        assert pair.filled.shape == (2, 1000) and pair.filled.dtype == np.float32
        assert pair.filled.flags.writeable
        litter = [np.full(3, 9.0) for _ in range(100)]
        assert pair.view.tolist() == [1, 2]
        peaks = [fill(2500) and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss for _ in range(50)]
        assert peaks[-1] < 1.5 * peaks[5]
        try:
            fill(2**45)
        except MemoryError:
            print("refused")
    """
    assert words(start(checkout, program))[-1] == "refused"


def test_without_the_compiler_an_edited_kernel_is_refused(checkout):
    (checkout / "vividq/objective/kernels/unbuilt.py").write_text(TOY)
    output = words(start(checkout, "sys.modules['numba'] = None; library.load('unbuilt')"))
    assert "BackendError: The kernels have changed" in " ".join(output)


def read_only(array):
    array.setflags(write=False)
    return array


@pytest.mark.parametrize(
    "counts",
    [
        np.zeros(2, np.int32),
        np.zeros(2, np.uint64),
        np.zeros(2, np.float64),
        np.zeros(2, np.dtype(np.int64).newbyteorder()),
        np.zeros((2, 1), np.int64),
        np.zeros(4, np.int64)[::2],
        np.zeros(17, np.uint8)[1:].view(np.int64),
        read_only(np.zeros(2, np.int64)),
        [0, 0],
        None,
    ],
)
def test_an_array_that_does_not_fit_never_reaches_machine_code(counts):
    values, painted = read_only(np.zeros(3, np.uint8)), np.zeros(3, np.uint8)
    arguments = values, np.ones((2, 3), np.uint8), np.zeros(1, np.uint16), painted
    with pytest.raises(
        TypeError, match=r"paint_pixels\.counts must be a writable, C-contiguous array of int64"
    ):
        paint_pixels(*arguments, counts, (0, 1, 2))
    assert not painted.any()
    assert paint_pixels(*arguments, np.zeros(2, np.int64), (0, 1, 2)) == 3


@pytest.mark.parametrize(
    ("place", "name", "shape"), [(0, "values", 5), (1, "counts", (3, 3)), (3, "painted", 3), (4, "counts", 1)]
)
def test_an_array_of_the_wrong_shape_never_reaches_machine_code(place, name, shape):
    kinds = [(6, np.uint8), ((2, 3), np.uint8), (2, np.uint16), (6, np.uint8), (2, np.int64)]
    arguments = [np.ones(*kind) for kind in kinds]
    assert paint_pixels(*arguments, (0, 1, 2)) == 0
    arguments[place] = np.ones(shape, kinds[place][1])
    with pytest.raises(ValueError, match=rf"paint_pixels\.{name} must have shape"):
        paint_pixels(*arguments, (0, 1, 2))


def test_dimensions_of_one_name_must_agree():
    with pytest.raises(ValueError, match=r"changes\.second must have shape \(height, width\)"):
        changes(np.zeros((4, 4), np.uint32), np.zeros((3, 4), np.uint32))


def test_tuples_are_checked_member_by_member():
    tiles = Tiles(np.zeros((1, 3, TILE), np.float32), np.zeros((1, 2, 3)), (0, 1, 2))
    totals = np.zeros((2, 4), np.int64)
    for wrong, message in [(tiles, r"tiles\.boxes must be"), (tiles[:2], "tuple of 3"), (7, "tuple of 3")]:
        with pytest.raises(TypeError, match=message):
            load_level(totals, wrong, None, None, None)
    with pytest.raises(TypeError, match="tuple of 5"):
        load_level(totals)


@pytest.mark.skipif(library.processor() == "generic", reason="This architecture has one kind of code.")
def test_the_oldest_processors_get_code_of_their_own_that_is_as_good():
    program = """if True:
        import vividq, numpy as np
        from tests import reference
        from vividq.objective.kernels import library
        image = reference.picture(0, 64)
        result = vividq.solve(image, colors=8, effort="fast")
        dithered = vividq.remap(image, result.palette, dither="floyd-steinberg").image
        print(library.processor(), result.score.total, np.abs(dithered - image.astype(float)).mean())
    """
    (old, *theirs), (_, *ours) = (
        subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=reference.ROOT,
            env=os.environ | {"VIVIDQ_CPU": cpu},
            text=True,
        ).split()
        for cpu in ("x86-64", "")
    )
    assert old == "x86-64"
    assert list(map(float, theirs)) == pytest.approx(list(map(float, ours)), rel=0.01)


def test_code_that_this_processor_cannot_run_is_refused(monkeypatch):
    monkeypatch.setenv("VIVIDQ_CPU", "z80")
    with pytest.raises(library.BackendError, match="VIVIDQ_CPU must be"):
        library.processor.__wrapped__()
