import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import wavefair as wf
from wavefair.core.files import replacing
from wavefair.core.multipliers import update_multipliers
from wavefair.models.store import Model, load_model, save_model


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as scratch:
        scratch.write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("cost", [0.01, 20])
@pytest.mark.kernels
def test_a_multiplier_rests_at_the_cost_of_its_slack(cost):
    multipliers = np.zeros(2)
    for _ in range(500):
        update_multipliers(multipliers, np.array([0.1, -0.1]), 2.0, float(cost))
    assert multipliers == pytest.approx([0.1 * cost, 0])


def test_a_version_1_model_file_opens(tmp_path):
    header = {"version": 1, "kind": "sagnn", "settings": {"depth": 1}, "recipe": {"seed": 3}}
    save_file({"w": np.ones(2)}, tmp_path / "m", metadata={"wavefair": json.dumps(header)})
    model = load_model(tmp_path / "m", "sagnn")
    assert (model.settings, model.recipe, model.weights["w"].tolist()) == (
        {"depth": 1},
        {"seed": 3},
        [1, 1],
    )


@pytest.mark.parametrize("damage", ["cut", "empty", "nan", "missing", "kind", "absent"])
def test_a_damaged_model_is_refused_by_name(tmp_path, damage):
    shipped, path = load_model(None, "learned-links"), tmp_path / "mine.safetensors"
    weights = dict(shipped.weights)
    if damage == "nan":
        weights["embed"] = weights["embed"] * np.nan
    if damage == "missing":
        del weights["own1"]
    save_model(
        Model("sagnn" if damage == "kind" else shipped.kind, shipped.settings, weights), path
    )
    if damage in ("cut", "empty"):
        path.write_bytes(path.read_bytes()[: -100 if damage == "cut" else 0])
    if damage == "absent":
        path.unlink()
    with pytest.raises(wf.InputError, match=r"mine\.safetensors"):
        wf.schedule(wf.generate_network("ring", links=5), model=path)


@pytest.mark.parametrize(
    "kind",
    [
        "learned-links",
        "learned-local",
        "sagnn",
        "learned-cells",
        "learned-reports",
        "resilient-gnn",
    ],
)
def test_shipped_models_record_how_they_were_made(kind):
    recipe = load_model(None, kind).recipe
    assert recipe["command"].startswith(f"wavefair train {kind}")
    assert isinstance(recipe["seed"], int)


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_heavy_libraries_load_only_when_needed():
    code = """
import sys, wavefair.cli.app, wavefair as wf
print("numpy" in sys.modules)
wf.schedule(wf.generate_network("ring", links=9))
print({"torch", "matplotlib", "networkx", "highspy"} & set(sys.modules))
"""
    assert python(code) == ["False", "set()"]


def test_kernels_run_with_nowhere_to_cache_them():
    code = """
import numpy as np
from wavefair.core.multipliers import update_multipliers
multipliers = np.zeros(1)
update_multipliers(multipliers, np.ones(1), 0.5, np.inf)
print(multipliers[0])
"""
    assert python(code, NUMBA_CACHE_DIR=str(Path(__file__) / "not-a-folder")) == ["0.5"]


def test_editing_a_callee_recompiles_its_caller(tmp_path):
    head = "from wavefair.core.kernel import kernel\n"
    (tmp_path / "caller.py").write_text(head + "from callee import g\n@kernel\ndef f(): return g()")
    for answer in ("1", "22"):
        (tmp_path / "callee.py").write_text(head + f"@kernel\ndef g(): return {answer}")
        environment = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        assert python("import caller; print(caller.f())", **environment) == [answer]
