#!/usr/bin/env bash
# Run the tests against the Windows wheel under Wine, or the aarch64 wheel under QEMU: `make test-emulated`.
#
#     tools/emulated.sh windows|arm [PYTEST ARGUMENTS]
#
# It needs Debian or Ubuntu on x86-64, micromamba, and the wheels in dist/. All else goes into .emulated/.
set -euo pipefail
cd "$(dirname "$0")/.."
system=$1
shift
root=$PWD
home=$root/.emulated/$system

if ! { command -v wine && command -v qemu-aarch64; } >&2; then
    $( ((EUID)) && echo sudo) sh -c "apt-get update && apt-get install -y wine wine64 qemu-user"
fi

case $system in
windows)
    conda=(--platform win-64)
    tags=(--platform win_amd64)
    # Wine 8 lacks a library that pyoxipng and later rpds need, and `taskkill /T`, which psutil replaces.
    extra=(colorama kmeans1d psutil "rpds-py<0.18")
    site=$home/python/Lib/site-packages
    wheel=$(ls -t dist/*win_amd64.whl | head -1)
    export WINEPREFIX=$home/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
    python=(wine "$home/python/python.exe")
    usual=(tests)
    ;;
arm)
    conda=(--platform linux-aarch64 sysroot_linux-aarch64=2.28 libstdcxx)
    tags=(--platform=manylinux{2014,_2_17,_2_24,_2_26,_2_27,_2_28}_aarch64)
    extra=(pyoxipng)
    site=$home/python/lib/python3.11/site-packages
    wheel=$(ls -t dist/*aarch64.whl | head -1)
    python=("$home/python/bin/python-qemu")
    # QEMU is many times slower, so these are the tests of each kernel against its reference.
    usual=(
        tests/objective tests/heuristics/labeling tests/io_utils/formats/test_{run_deflate,packing}.py
        tests/io_utils/pictures/test_gif.py tests/test_stored_formats.py
        --ignore tests/objective/backends/test_cupy_backend.py -k "not (emulated or cupy or a_solid_picture)"
    )
    ;;
esac

if [[ ! -d $home/python ]]; then
    micromamba create --quiet --yes --prefix "$home/python" --channel conda-forge "${conda[@]}" python=3.11
fi
if [[ $system == windows ]]; then  # Python reads pipes differently on Windows 7, which Wine 8 claims to be.
    wine winecfg -v win10 2>&1 | cat
else  # With -0 this script is sys.executable, so child processes are emulated too.
    cat > "${python[0]}" <<END
#!/bin/sh
exec qemu-aarch64 -0 "\$0" -L "$home/python/aarch64-conda-linux-gnu/sysroot" \\
    -E LD_LIBRARY_PATH="$home/python/lib" "$home/python/bin/python3.11" "\$@"
END
    chmod +x "${python[0]}"
fi
install=(.venv/bin/pip install --quiet --target "$site" "${tags[@]}" --python-version 3.11 --only-binary :all:)
if [[ ! -d $site/pytest ]]; then
    "${install[@]}" "$wheel[heic,preview,video]" "${extra[@]}" hypothesis pypng pytest pytest-timeout scikit-learn
fi
"${install[@]}" --no-deps --upgrade "$wheel"

# The tests run in a copy that has no source, so that they import the wheel.
rm -rf "$home/work"
mkdir "$home/work"
cp -r tests data docs README.md run_solver.py setup.cfg "$home/work"
cd "$home/work"
unset PYTHONPATH
(($#)) || set -- "${usual[@]}"
true | "${python[@]}" -m pytest -q --timeout 600 "$@" 2>&1 | cat  # Wine needs pipes for all three streams.
