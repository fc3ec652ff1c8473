import importlib.util
import sys
from pathlib import Path

import pytest
from numba.core import caching

from vividq.objective.backends.compiling import announcing

SOURCE = "from vividq.objective.backends.cpu.jit import kernel\n@kernel\ndef add(x):\n    return x + {}\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a kernel afresh, as a new process would, run it, and tell whether it had to be compiled."""
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path / "cache"))

    def run(step=1):
        path, name, compiled = tmp_path / "adding.py", f"version{step}.adding", []
        if not path.exists() or path.read_text() != SOURCE.format(step):
            path.write_text(SOURCE.format(step))
        spec = importlib.util.spec_from_file_location(name, path)
        monkeypatch.setitem(sys.modules, name, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        with announcing(lambda: compiled.append(True)):
            assert module.add(1) == 1 + step
        return bool(compiled)

    return run


def flipped(content):
    middle = len(content) // 2
    return (
        content[:middle] + bytes(255 - byte for byte in content[middle : middle + 9]) + content[middle + 9 :]
    )


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[: len(content) // 2], flipped])
def test_a_damaged_file_is_compiled_again_and_mended(run, tmp_path, suffix, damage):
    assert run()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [True, False]


@pytest.mark.parametrize(
    ("owner", "method"),
    [(caching._CacheLocator, "ensure_cache_path"), (caching.IndexDataCacheFile, "_save_data")],
)
def test_a_kernel_runs_without_a_folder_or_room_for_it(run, monkeypatch, owner, method):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(owner, method, fail)
    assert [run(), run()] == [True, True]


def test_a_new_version_takes_the_place_of_the_old(run, tmp_path):
    assert [run(1), run(20), run(20)] == [True, True, False]
    assert sorted(Path(path).suffix for path in tmp_path.rglob("*.nb?")) == [".nbc", ".nbi"]
