import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.register_profile("long", max_examples=5_000, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of reference networks, which is not part of the repository."""
    folder = os.environ.get("WAVEFAIR_TEST_DATA")
    if not folder:
        pytest.skip("WAVEFAIR_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def wavefair(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, in an empty folder."""
    from wavefair.cli.app import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wavefair", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return subprocess.CompletedProcess(sys.argv, stopped.value.code or 0, *capsys.readouterr())

    return run
