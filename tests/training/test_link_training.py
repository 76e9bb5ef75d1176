import json

import numpy as np
import pytest

import wavefair as wf
from wavefair.models.store import load_model

pytest.importorskip("torch")

from wavefair.training.link_gnn import LinkGnnTrainer
from wavefair.training.local_gnn import LocalGnnTrainer, _Hearing
from wavefair.training.loop import train
from wavefair.training.sagnn import SagnnTrainer


def small_sagnn(**options):
    sizes = {"width": 16, "graphs": 6, "validation_graphs": 1, "replay_graphs": 2}
    return SagnnTrainer(learning_rate=0.01, **sizes | options)


def small_link_gnn():
    return LinkGnnTrainer(episodes=2, validation_episodes=1, forecast_epochs=1)


def small_local_gnn(**options):
    sizes = {"episodes": 2, "steps": 3, "validation_episodes": 1, "width": 8}
    return LocalGnnTrainer(epochs=2, **sizes | options)


class Killed(Exception):
    pass


def kill_after_first(epoch):
    if epoch.number:
        raise Killed


@pytest.mark.parametrize("make", [small_sagnn, small_link_gnn, small_local_gnn])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, make):
    whole, resumed, epochs = make(), make(), []
    train(whole, tmp_path / "whole", epochs=2)
    (tmp_path / "cut").write_text("an older model")
    with pytest.raises(Killed):
        train(make(), tmp_path / "cut", epochs=2, on_epoch=kill_after_first)
    assert (tmp_path / "cut").read_text() == "an older model"
    with pytest.raises(wf.InputError, match="another seed"):
        train(make(), tmp_path / "cut", epochs=2, seed=1)
    train(resumed, tmp_path / "cut", epochs=2, on_epoch=epochs.append)
    assert [epoch.number for epoch in epochs] == [2]
    assert all(weight.equal(resumed.weights[name]) for name, weight in whole.weights.items())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "whole"]


def test_sagnn_learns_and_its_best_epoch_is_kept(tmp_path):
    epochs = []
    model = train(small_sagnn(), tmp_path / "model", epochs=4, on_epoch=epochs.append)
    assert model.recipe["figures"]["score"] == max(epoch.figures["score"] for epoch in epochs)
    network = wf.generate_network()
    trained = wf.schedule(network, min_share=0.1, policy="sagnn", model=tmp_path / "model")
    assert trained.throughput > 2 * wf.schedule(network, policy="p-persistent").throughput


def test_the_local_gnn_starts_as_the_rule_and_a_run_that_keeps_that_says_so(tmp_path, caplog):
    model = train(small_local_gnn(learning_rate=10), tmp_path / "model", epochs=2)
    assert model.recipe["epoch"] == 0 and "no epoch beat" in caplog.text
    network, options = wf.generate_network(links=60), {"min_share": 0.1, "local_rounds": 4}
    untrained, rule = (
        wf.schedule(network, **options, **each) for each in ({"model": model}, {"policy": "greedy"})
    )
    assert np.array_equal(untrained.successes, rule.successes)


def test_the_gradient_through_a_round_of_messages_is_right():
    import torch

    graph = wf.build_interference(wf.generate_network(links=12)).conflict_graph()
    sent = torch.rand((graph.shape[0], 3), dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda each: _Hearing.apply(each, graph), sent)


def test_the_forecasts_improve():
    trainer = LinkGnnTrainer(episodes=6, forecast_epochs=9)
    errors = [trainer.train_epoch(0, np.random.default_rng(0))["forecast_error"] for _ in range(4)]
    assert errors[-1] < 0.8 * errors[0]


def test_fine_tuning_on_your_own_network_gives_a_model_that_schedules(wavefair):
    wavefair("generate", "geometric", "--links", 60, "--out", "mesh.csv")
    sizes = "--epochs", 2, "--forecast-epochs", 1, "--episodes", 3, "--validation-episodes", 2
    trained = wavefair("train", "learned-links", "mesh.csv", "--out", "mine", *sizes)
    assert "epoch 2/2" in trained.stderr
    mine, shipped = load_model("mine", "learned-links"), load_model(None, "learned-links")
    moved = np.abs(mine.weights["embed"] - shipped.weights["embed"]).max()
    is_kept = "no epoch beat" in trained.stderr
    assert moved < 0.1 and (moved == 0) == is_kept == (mine.recipe["epoch"] == 0)
    result = wavefair("schedule", "mesh.csv", "--model", "mine", "--min-share", 0.05, "--json")
    assert json.loads(result.stdout)["status"] == "met"


def test_a_missing_device_is_one_clear_error(wavefair):
    result = wavefair("train", "sagnn", "--device", "cuda:99")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "--device cpu" in result.stderr
