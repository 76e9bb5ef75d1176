import json
from inspect import signature
from pathlib import Path

import numpy as np
import pytest

from wavefair.cells.model.generator import generate_channels
from wavefair.cells.model.state import Cells
from wavefair.cells.verbs.allocate import allocate
from wavefair.cli import train_cells
from wavefair.cli.groups import with_option_groups
from wavefair.experiments.compare import compare
from wavefair.formats.channels.channels import write_channels
from wavefair.formats.options import ReadChannelsOptions
from wavefair.models import learned_cells, learned_reports, resilient_gnn
from wavefair.models.store import Model, load_model

torch = pytest.importorskip("torch")

from wavefair.training.learned_cells import LearnedCellsTrainer  # noqa: E402
from wavefair.training.loop import train, trainable  # noqa: E402
from wavefair.training.resilient_gnn import (  # noqa: E402
    VARIABLES,
    ResilientGnnTrainer,
    primal_dual_step,
)

SMALL = {"aps": 3, "users": 9, "networks": 4, "validation_networks": 1, "slots": 10, "batch": 2}


def network(seed=0, slots=3):
    channels = generate_channels(aps=4, users=13, slots=slots, seed=seed)
    cells = Cells.from_serving(channels.serving_ap)
    return (
        cells,
        np.concatenate(
            [cells.snr(channels, slot) for slot in range(channels.num_slots)], dtype=float
        ),
        np.random.default_rng(seed),
    )


def tensors(arrays):
    return {name: torch.tensor(array, dtype=torch.float64) for name, array in arrays.items()}


def test_the_layers_equal_leconv_on_the_user_graph():
    geometric = pytest.importorskip("torch_geometric.nn")
    cells, [snr], rng = network(slots=1)
    weights = resilient_gnn.initial_weights(rng, depth=2, width=5)
    features = rng.random((13, 1))
    pairs = [
        (u, v) for u in range(13) for v in range(13) if u == v or cells.ap_of[u] != cells.ap_of[v]
    ]
    edge_weights = torch.tensor([np.log(snr[cells.ap_of[u], v]) for u, v in pairs])
    expected = torch.tensor(features)
    for layer in tensors(weights)["layer0"], tensors(weights)["layer1"]:
        conv = geometric.LEConv(expected.shape[1], 5).double()
        for linear, rows in zip(
            (conv.lin1, conv.lin2, conv.lin3), layer[:-2].chunk(3), strict=True
        ):
            linear.weight.data = rows.T
        conv.lin1.bias.data, conv.lin3.bias.data = layer[-2:]
        expected = conv(expected, torch.tensor(pairs).T, edge_weights / edge_weights.norm())
        expected = torch.nn.functional.leaky_relu(expected)
    found = resilient_gnn.embed(weights, resilient_gnn.user_graph(snr, cells.membership), features)
    assert found == pytest.approx(expected.detach().numpy(), abs=1e-6)


def test_the_heads_are_the_slides_formulas():
    membership = np.array([[1.0, 1, 0], [0, 0, 1]])
    embeddings = np.array([[1.0, 10 * np.log(3)], [-1, 0], [np.log(4), 5]])
    power, chance = resilient_gnn.heads({"heads": np.eye(2)}, membership, embeddings)
    assert power == pytest.approx([0.5, 0.8]) and chance == pytest.approx([0.75, 0.25, 1])


def test_the_resilient_gnn_is_the_same_batched_in_torch_and_relabelled():
    cells, snr, rng = network()
    weights, ratios = resilient_gnn.initial_weights(rng, depth=2, width=8), rng.random((3, 13))
    inputs = snr, cells.membership.astype(float), ratios
    power, chance = resilient_gnn.forward(tensors(weights), *map(torch.tensor, inputs))
    aps, users = rng.permutation(4), rng.permutation(13)
    moved = snr[1][aps][:, users], cells.membership[aps][:, users], ratios[1, users]
    alone = resilient_gnn.forward(weights, *moved)
    assert alone[0] == pytest.approx(power[1, aps].numpy())
    assert alone[1] == pytest.approx(chance[1, users].numpy())


def test_the_default_gnn_is_the_same_batched_in_torch_relabelled_and_rescaled():
    cells, snr, rng = network()
    weights, user_weights = load_model(None, "learned-cells").weights, rng.random((1, 1, 13))
    groups = learned_cells.UsersByAp(cells.membership, cells.first[:-1])
    alone = learned_cells.forward(weights, snr[1:2], groups, user_weights)[0]
    aps, users = rng.permutation(4), rng.permutation(13)
    membership = torch.tensor(cells.membership[aps][:, users]).double().expand(3, -1, -1)
    batched = learned_cells.forward(
        tensors(weights),
        torch.tensor(snr[:, aps][..., users]),
        learned_cells.UsersByAp(membership, membership.argmax(-2)[:, None]),
        torch.tensor(1e6 * user_weights[..., users]),
    )
    assert batched[1].numpy() == pytest.approx(alone[:, aps], abs=1e-4)


def test_the_default_gnn_gives_way_to_a_user_with_a_large_multiplier():
    snr, groups = (
        np.array([[[100.0, 80], [80, 100]]]),
        learned_cells.UsersByAp(np.eye(2), np.arange(2)),
    )
    for weights, on in ([10.0, 1.0], 0), ([1.0, 10.0], 1):
        [powers] = learned_cells.forward(
            load_model(None, "learned-cells").weights, snr, groups, np.array([[weights]])
        )
        assert ((powers[:, on] == 1) & (powers[:, 1 - on] < 0.01)).any()


@pytest.mark.parametrize("utility", ["sum-rate", "log"])
@pytest.mark.parametrize("slack_cost", [1.0, 10.0, 100.0])
def test_primal_dual_steps_settle_where_slack_is_mu_over_alpha(utility, slack_cost):
    rates = torch.tensor([0.2, 0.5, 1.5], dtype=torch.float64)
    state = {name: torch.zeros_like(rates) for name in VARIABLES}
    for _ in range(700):
        state = primal_dual_step(state, rates, min_rate=0.6, slack_cost=slack_cost, utility=utility)
    x, slack, rate_multiplier, minimum_multiplier = (state[name].numpy() for name in VARIABLES)
    assert x == pytest.approx(rates.numpy(), abs=1e-3)
    assert slack == pytest.approx([0.4, 0.1, 0], abs=1e-3)
    assert minimum_multiplier / slack_cost == pytest.approx(slack, abs=1e-3)
    slope = 1 if utility == "sum-rate" else 1 / x
    assert rate_multiplier == pytest.approx(slope + minimum_multiplier, rel=1e-2)


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("resilient-gnn", train_cells.resilient_gnn),
        ("learned-cells", train_cells.learned_cells),
        ("learned-reports", train_cells.learned_reports),
    ],
)
def test_each_shipped_model_was_made_with_its_commands_defaults(kind, command):
    recipe = load_model(None, kind).recipe
    options = signature(with_option_groups(command)).parameters
    defaults = {name: each.default for name, each in options.items()}
    for name in defaults.keys() - {
        "files",
        "out",
        "device",
        "threads",
        "as_json",
        *vars(ReadChannelsOptions()),
    }:
        assert recipe[name] == defaults[name], name


def test_the_shipped_slack_settled_at_mu_over_alpha():
    figures = load_model(None, "resilient-gnn").recipe["figures"]
    assert figures["slack_error"] < 0.05 * figures["slack"]
    assert figures["slack"] == pytest.approx(figures["shortfall"], rel=0.1)


def test_a_training_step_follows_the_slope_of_the_lagrangian(monkeypatch):
    monkeypatch.setattr("wavefair.training.resilient_gnn._BARRIER", 0)
    trainer = ResilientGnnTrainer(epochs=1, **SMALL | {"slots": 1})
    chosen, multipliers = range(4), trainer.state["rate_multiplier"]
    multipliers += torch.arange(9)
    trainer._roll_out(chosen, lambda: None)
    slopes = {name: -weight.grad.clone() for name, weight in trainer.weights.items()}
    size = sum(slope.square().sum() for slope in slopes.values()).sqrt().item()

    def lagrangian_after(step):
        for name, weight in trainer.weights.items():
            weight.data += step * slopes[name] / size
        return (multipliers * trainer._roll_out(chosen, lambda: None)).sum().item() / (
            40 * multipliers.mean().item()
        )

    assert (lagrangian_after(0.01) - lagrangian_after(-0.02)) / 0.02 == pytest.approx(
        size, rel=0.05
    )


def test_training_raises_the_value_of_the_powers():
    trainer = LearnedCellsTrainer(epochs=3, steps=26, rounds=2, width=12)
    gains = [trainer.train_epoch(e, np.random.default_rng(0)) for e in range(3)]
    assert gains[-1]["gain_over_full_power"] > 1.1 * gains[0]["gain_over_full_power"]


@pytest.mark.parametrize("policy", ["learned", "resilient-gnn"])
def test_runs_that_share_a_batch_in_torch_do_as_well_as_in_numpy(policy):
    networks = [generate_channels(slots=60, seed=seed) for seed in range(3)]
    alone, batched = (
        [row["mean_rate"] for row in compare(networks, [policy], warmup=30, device=device).rows]
        for device in (None, "cpu")
    )
    assert batched == pytest.approx(alone, rel=0.04)


def test_both_trainers_keep_every_tensor_on_their_device():
    # The meta device holds no values, and refuses to mix with the CPU just as a GPU does.
    rng = np.random.default_rng(0)
    slides = ResilientGnnTrainer(epochs=1, device="meta", **SMALL | {"slots": 2})
    slides._roll_out([0, 1], lambda: None)
    ours = LearnedCellsTrainer(epochs=1, rounds=1, device="meta")
    ours._gain(*ours._draw_networks(8, rng), rng).backward()
    assert slides.weights["layer0"].grad.is_meta and ours.weights["mix0"].grad.is_meta


@pytest.mark.parametrize(
    "command",
    [
        "resilient-gnn --aps 3 --users 6 --networks 2 --validation-networks 1 --utility log",
        "learned-cells --steps 2 --rounds 1 --width 6",
    ],
)
def test_a_trained_model_runs_only_under_its_own_policy(wavefair, command):
    done = wavefair("train", *command.split(), "--epochs", 1, "--out", "m.safetensors", "--json")
    assert done.returncode == 0 and Path(json.loads(done.stdout)["model"]).is_file()
    run = "allocate", "--slots", 10, "--model", "m.safetensors", "--policy"
    codes = [wavefair(*run, policy).returncode for policy in ("resilient-gnn", "learned")]
    assert codes == ([0, 2] if command.startswith("resilient") else [2, 0])


@pytest.mark.parametrize(
    ("command", "policy"),
    [
        ("resilient-gnn --networks 4 --validation-networks 1 --slots 10", "resilient-gnn"),
        ("learned-cells --steps 2 --rounds 1 --width 6", "resilient-sagnn"),
        ("learned-reports --runs 2", "learned"),
    ],
)
def test_each_trainer_takes_the_users_own_channels_of_any_size(wavefair, command, policy):
    write_channels(generate_channels(aps=2, users=5, slots=40, subbands=2), "a.npz")
    write_channels(generate_channels(aps=4, users=3, speed_m_s=None).over(40), "b.npz")
    done = wavefair(
        "train", *command.split(), "a.npz", "b.npz", "--epochs", 1, "--out", "m", "--json"
    )
    assert done.returncode == 0 and "channels" in json.loads(done.stdout)
    assert (
        wavefair(
            "allocate", "b.npz", "--csi-delay", 1, "--policy", policy, "--model", "m"
        ).returncode
        == 0
    )


def test_the_gnn_of_reports_starts_as_the_filter_and_is_the_same_in_torch():
    rng, channels = np.random.default_rng(0), generate_channels(aps=3, users=9, slots=40)
    blank = Model("learned-reports", {"width": 8}, learned_reports.initial_weights(rng, width=8))
    untrained, twin = (
        allocate(channels, csi_delay=3, csi_noise_db=1, **each).power_w
        for each in ({"model": blank}, {"policy": "search"})
    )
    assert np.array_equal(untrained, twin)
    weights, features = load_model(None, "learned-reports").weights, rng.random((5, 3, 20), "f4")
    in_torch = learned_reports.forward(
        {k: torch.tensor(v) for k, v in weights.items()}, torch.tensor(features)
    )
    assert in_torch.numpy() == pytest.approx(learned_reports.forward(weights, features), abs=1e-4)


@pytest.mark.parametrize("starts", [1, 4])
def test_a_checkpoint_resumes_with_its_first_start(tmp_path, starts):
    def stop(epoch):
        raise KeyboardInterrupt

    def trainer():
        return LearnedCellsTrainer(epochs=1, steps=1, rounds=1, width=6)

    out, earlier = tmp_path / "m.safetensors", trainer()
    earlier.settings["proposals"] = starts
    arrays = learned_cells.initial_weights(np.random.default_rng(0), **earlier.settings)
    earlier.weights = trainable(arrays, torch.device("cpu"))
    with pytest.raises(KeyboardInterrupt):
        train(earlier, out, epochs=1, on_epoch=stop)
    resumed, epochs = trainer(), []
    resumed.train_epoch = lambda epoch, rng: {}
    train(resumed, out, epochs=1, on_epoch=epochs.append)
    assert [epoch.number for epoch in epochs] == [1]
    for name, kept in learned_cells.first_start(arrays).items():
        assert load_model(out, "learned-cells").weights[name] == pytest.approx(kept)
        assert resumed.weights[name].detach().numpy() == pytest.approx(kept)
