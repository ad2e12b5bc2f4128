#!/usr/bin/env bash
# Run pytest with a Windows Python under Wine, on unturn as its wheel installs it there.
# Needs Debian's wine and wine64, and micromamba. Everything is kept in .wine-under-test/.
set -euo pipefail
cd "$(dirname "$0")/../.."

base=$PWD/.wine-under-test
python=$base/python/python.exe
export WINEPREFIX=$base/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe="
export LC_ALL=C.UTF-8
in_wine() { env -u DISPLAY HOME="$base" WINEPATH="Z:$base/python/Library/bin" wine "$@"; }

mkdir -p "$base"
rm -f "$base"/unturn-*.whl
.venv/bin/pip wheel --quiet --no-deps --wheel-dir "$base" .
if [ ! "$base/ready" -nt pyproject.toml ]; then
  rm -rf "$base/python" "$base/prefix" "$base/wheels"
  CONDA_OVERRIDE_WIN=10 micromamba create -q -y --platform win-64 -c conda-forge -p "$base/python" python=3.11
  .venv/bin/pip download --quiet --dest "$base/wheels" --platform win_amd64 --python-version 3.11 \
    --only-binary=:all: "$base"/unturn-*.whl pip colorama hypothesis pytest pytest-asyncio pytest-lsp pytest-timeout
  in_wine winecfg -v win10
  PYTHONPATH=$(echo "$base"/wheels/pip-*.whl) in_wine "$python" -m pip install --quiet --no-index --no-deps \
    --no-warn-script-location "$base"/wheels/*.whl </dev/null 2>&1 | cat
  touch "$base/ready"
fi
in_wine "$python" -m pip install --quiet --no-index --no-deps --force-reinstall \
  --no-warn-script-location "$base"/unturn-*.whl </dev/null 2>&1 | cat
# Through a pipe: a Windows Python cannot start on a file or device that Linux opened for it.
: | (
  trap 'wineserver -k' EXIT # whatever a test has left running in this prefix
  in_wine "$python" -m pytest -p no:cacheprovider --timeout=300 "$@"
) 2>&1 | cat
