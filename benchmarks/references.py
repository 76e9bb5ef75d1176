"""The networks and peers that link scheduling is measured against, on one thread."""

import json
import math
import time

import numpy as np
from harness import data_folder, timed
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

import wavefair as wf
from wavefair.links.online.policies.max_weight import MaxWeight
from wavefair.links.radio.neighbours import NeighbourSum


def paper_links(share):
    """Return the reference networks that can meet `share`, and their bounds on active links."""
    folder = data_folder() / "paper-links"
    networks, bounds = [], []
    for name, facts in json.loads((folder / "reference.json").read_text())["networks"].items():
        if percent := facts["upper_bound_percent"][str(share)]:
            networks.append(wf.read_network(folder / name))
            bounds.append(percent * facts["links"] / 100)
    return networks, bounds


def meshes_with_optima():
    """Yield each public mesh with its optimal active links at share 0.05."""
    for name, file, optimum in (
        ("Ninux Roma", "ninux_roma.netjson.json", 55.5),
        ("Freifunk Leipzig", "freifunk_leipzig.meshviewer.json", 69.975),
    ):
        yield name, wf.read_network(data_folder() / "real" / file), optimum


def random_conflicts(links, density, rng):
    pairs = np.sort(rng.integers(links, size=(round(-math.log(1 - density) * links**2 / 2), 2)))
    return wf.Network.from_conflicts(links, np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0))


def pyg_sagnn_slot_time_s(network, repeats=20, **radio):
    """Median CPU time of one pass through three TAGConv layers of width 256 and one hop.

    The graph is a CSR matrix that is normalised beforehand, which is PyG's fastest input.
    """
    import torch
    from torch_geometric.nn import TAGConv

    torch.set_num_threads(1)
    shift = NeighbourSum(wf.build_interference(network, **radio), before=0.5, after=0.5).to_matrix()
    arrays = shift.indptr, shift.indices, shift.data.astype(np.float32)
    edges = torch.sparse_csr_tensor(
        *map(torch.tensor, arrays), size=shift.shape, check_invariants=True
    )
    layers = [TAGConv(inputs, 256, K=1, normalize=False) for inputs in (1, 256, 256)]
    readout = torch.nn.Linear(256, 1)
    times = []
    with torch.inference_mode():
        for _ in range(repeats + 1):
            features = torch.rand(network.num_links, 1)
            started = time.process_time()
            for layer in layers:
                features = torch.nn.functional.leaky_relu(layer(features, edges))
            readout(features).sigmoid()
            times.append(time.process_time() - started)
    return float(np.median(times[1:]))


class BothExact(MaxWeight):
    """Times `max-weight` and `scipy.optimize.milp`, with one row for each node, on each slot."""

    def start(self, interference, rng):
        super().start(interference, rng)
        links = interference.network.num_links
        self.rows = LinearConstraint(interference.links.at_node.to_matrix(links), ub=1)
        self.times_s = []

    def decide(self, slot):
        channel, ours_s = timed(super().decide, slot)
        theirs_s = timed(milp, -slot.values, constraints=self.rows, integrality=1, bounds=(0, 1))[1]
        self.times_s.append((ours_s, theirs_s))
        return channel


def exact_slot_times_s(network, slots=60):
    """Return the median CPU time of our matching and of `milp`, over the same first slots."""
    scheduler = wf.Scheduler(network, min_share=0.1, policy=(policy := BothExact()))
    for _ in range(slots):
        scheduler.step()
    return np.median(policy.times_s, axis=0)


def cp_sat_frame(network, *, min_share, slots, time_limit_s, **radio):
    """Return CP-SAT's active links per slot on the slot-by-link model, or None without a frame."""
    from ortools.sat.python import cp_model

    from wavefair.links.radio.cliques import covering_cliques

    interference = wf.build_interference(network, **radio)
    groups = sparse.vstack(
        [
            members.to_matrix(network.num_links)
            for members in (interference.links.at_node, covering_cliques(interference))
        ]
    ).tolil()
    model = cp_model.CpModel()
    sends = [[model.new_bool_var("") for _ in range(network.num_links)] for _ in range(slots)]
    for slot in sends:
        for group in groups.rows:
            model.add_at_most_one(slot[link] for link in group)
    for link in zip(*sends, strict=True):
        model.add(sum(link) >= math.ceil(min_share * slots - 1e-9))
    model.maximize(sum(map(sum, sends)))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.use_ls_only, solver.parameters.symmetry_level = True, 0  # its best here
    solver.parameters.max_time_in_seconds = time_limit_s
    found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return solver.objective_value / slots if found else None
