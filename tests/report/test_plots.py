import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist

from wavefair.cells.model.generator import generate_channels
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.errors import InputError
from wavefair.links.model.generator import generate_network
from wavefair.links.model.network import Network
from wavefair.links.traffic.flows import Flows
from wavefair.links.verbs.plan import plan
from wavefair.links.verbs.schedule import schedule
from wavefair.report import drawing
from wavefair.report.layout import adjacency, hop_layout
from wavefair.report.plots import plot_achieved, plot_multipliers, plot_slots, plot_waits
from wavefair.report.style import SERVED, SHORT, TIGHT, WIRE, new_figure


@pytest.fixture
def ax():
    return new_figure(8, 5).add_subplot()


@pytest.fixture(scope="module")
def colliding():
    return schedule(generate_network(links=30), min_share=0.15, slots=50, policy="p-persistent")


def segments(ax, color):
    (line,) = (each for each in ax.lines if each.get_color() == color)
    return line.get_xydata().reshape(-1, 3, 2)[:, :2]


def test_the_network_shows_just_the_short_links_in_red(colliding, ax):
    assert drawing.plot_network(colliding, ax=ax) is ax
    ends = colliding.network.positions_m[colliding.network.ends]
    assert (segments(ax, SHORT) == ends[colliding.short]).all()
    assert (segments(ax, SERVED) == ends[~colliding.short]).all()


def test_nodes_at_one_position_are_laid_out_by_hops(ax):
    network = Network.from_links([("a", "b"), ("b", "c")], positions_m=dict.fromkeys("abc", (1, 1)))
    drawing.plot_network(plan(network), ax=ax)
    assert np.linalg.norm(np.diff(segments(ax, SERVED), axis=1), axis=2) == pytest.approx(
        1, abs=0.1
    )


def test_a_huge_network_is_cut_down_around_its_bottleneck(ax, monkeypatch):
    monkeypatch.setattr(drawing, "MAX_DRAWN", 50)
    links = [(n, n + 1) for n in range(300)] + [(250, f"leaf {n}") for n in range(9)]
    drawing.plot_network(plan(Network.from_links(links), min_share=0.1, slots=10), ax=ax)
    assert len(segments(ax, SERVED)) + len(segments(ax, SHORT)) == 50
    assert len(segments(ax, TIGHT)) == 11


def test_the_slot_chart_tells_successes_from_collisions(colliding, ax):
    image = plot_slots(colliding, ax=ax, rows=[3, 1], first_slot=10, slots=30).images[0].get_array()
    sent = colliding.transmissions.to_dense(colliding.network.num_links)
    conflicts = colliding.interference.conflict_graph().toarray()
    for color, cells in (
        (SERVED, sent & (sent @ conflicts == 0)),
        (SHORT, sent & (sent @ conflicts > 0)),
    ):
        assert ((image == to_rgb(color)).all(axis=2) == cells[10:40, [3, 1]].T).all()


def test_the_slot_chart_of_an_allocation_holds_every_scored_power(ax):
    result = allocate(generate_channels(aps=3, users=8, slots=30), warmup=10, policy="wmmse")
    grid = plot_slots(result, ax=ax).images[0].get_array()
    assert grid.sum(axis=0).data == pytest.approx(result.power_w[10:].sum(axis=1) / 0.01)


def test_achieved_and_required_are_plotted_in_order(colliding, ax):
    achieved, required = (
        each.get_data().values for each in plot_achieved(colliding, ax=ax).patches
    )
    assert achieved.tolist() == sorted(colliding.shares)
    assert set(required) == {8 / 50}
    assert len(ax.lines[0].get_xdata()) == colliding.links_short


def test_the_largest_multiplier_is_named_first(colliding, ax):
    history = colliding.multiplier_history
    link = history.link[history.values.max(axis=0).argmax()]
    first = plot_multipliers(colliding, ax=ax).get_legend().get_texts()[0]
    assert first.get_text() == colliding.network.describe_link(link)


def test_a_frame_has_waits_but_no_multipliers(ax):
    frame = plan(generate_network("star", links=4), min_share=0.25, slots=4)
    assert plot_waits(frame, ax=ax).patches[0].get_data().values.tolist() == [0, 0, 0, 4]
    with pytest.raises(InputError, match="no multipliers"):
        plot_multipliers(frame, ax=ax)
    with pytest.raises(InputError, match="from 0 to 3"):
        plot_slots(frame, ax=ax, rows=[4])


@pytest.mark.parametrize("family", ["grid", "ring", "tree", "paper"])
def test_distances_in_a_layout_follow_hops(family):
    network = generate_network(family, links=300)
    hops = shortest_path(adjacency(network.num_nodes, network.ends))[
        np.triu_indices(network.num_nodes, 1)
    ]
    apart, joined = pdist(hop_layout(network.num_nodes, network.ends)), np.isfinite(hops)
    assert np.corrcoef(hops[joined], apart[joined])[0, 1] > (0.8 if family == "tree" else 0.95)


def test_components_of_a_layout_do_not_overlap():
    edges = np.array(
        [(a, b) for first in range(0, 60, 3) for a, b in [(first, first + 1), (first, first + 2)]]
    )
    xy, part = hop_layout(60, edges), np.arange(60) // 3
    assert cdist(xy, xy)[part[:, None] != part].min() > 0.99


def test_wires_are_dashed_and_as_thick_as_their_load(ax):
    positions_m = {"a": (0, 0), "b": (10, 0), "g": (10, 10), "idle": (0, 10)}
    wires = [("g", "b"), ("g", "idle")]
    network = Network.from_links([("a", "b")], wires=wires, positions_m=positions_m)
    drawing.plot_routes(plan(network, flows=Flows([("a", "g", 0.2)])), ax=ax)
    drawn = {to_hex(each.get_color()[0]): each for each in ax.collections}
    assert np.array_equal(drawn[WIRE].get_segments(), [[(10, 10), (10, 0)], [(10, 10), (0, 10)]])
    assert drawn[WIRE].get_linestyle()[0][1] is not None
    used, idle = drawn[WIRE].get_linewidth()
    assert idle < used == drawn[SERVED].get_linewidth()[0]
