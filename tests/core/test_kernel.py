"""Where kernels are cached, on machines that lack a home folder or deny writing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import wavefair

BESIDE_CODE = Path(wavefair.__file__).parent / "__pycache__"

RUN = """
import numpy as np
from wavefair.core.multipliers import update_multipliers
multipliers = np.zeros(1)
update_multipliers(multipliers, np.ones(1), 0.5, 4.0)
print(multipliers[0], sum(update_multipliers.stats.cache_hits.values()))
"""

NO_HOME = """
import os, pwd
os.environ.pop("HOME")
pwd.getpwuid = {}.__getitem__
"""

# As on Windows, the folder exists and looks writable, but no file can be made in it. There
# `tempfile` takes the refusal for a name that is taken, and tries name after name.
DENY_WRITING = """
import os, sys, tempfile
tempfile.TemporaryFile = tempfile.NamedTemporaryFile
def deny(event, arguments):
    if event not in ("open", "tempfile.mkstemp"):
        return
    path = str(arguments[0])
    if not path.startswith({folder!r}) or os.path.isdir(path):
        return
    if event == "tempfile.mkstemp":
        sys.exit("tempfile would loop")
    if arguments[2] & os.O_CREAT:
        raise PermissionError(13, "Permission denied")
sys.addaudithook(deny)
"""

COMPILED = ["0.5", "0"]
LOADED = ["0.5", "1"]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="moves the home folder by HOME")


def run(home, *preludes, **settings):
    environment = os.environ | {"HOME": str(home)}
    for name in "NUMBA_CACHE_DIR", "XDG_CACHE_HOME":
        environment.pop(name, None)
    command = [sys.executable, "-c", "".join(preludes) + RUN]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=home, env=environment | settings
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def denied(folder):
    return DENY_WRITING.format(folder=str(folder))


@pytest.mark.skipif(not os.access(BESIDE_CODE.parent, os.W_OK), reason="a read-only install")
def test_with_no_home_kernels_are_cached_beside_the_code(tmp_path):
    run(tmp_path, NO_HOME)
    assert run(tmp_path, NO_HOME) == LOADED


def test_with_no_home_and_a_read_only_install_kernels_run_and_leave_nothing(tmp_path):
    assert run(tmp_path, NO_HOME, denied(BESIDE_CODE)) == COMPILED
    assert not list(tmp_path.iterdir())


def test_a_read_only_install_caches_in_the_users_folder(tmp_path):
    assert run(tmp_path, denied(BESIDE_CODE)) == COMPILED
    assert run(tmp_path, denied(BESIDE_CODE)) == LOADED
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".nbi", ".nbc"}


def test_a_read_only_folder_inside_the_cache_only_costs_a_compilation(tmp_path):
    run(tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    [index] = tmp_path.rglob("*.nbi")
    index.unlink()
    assert run(tmp_path, denied(index.parent), NUMBA_CACHE_DIR=str(tmp_path)) == COMPILED
    assert not list(tmp_path.rglob("*.nbi"))
