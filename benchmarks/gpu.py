"""Training and batched evaluation on a GPU, beside one CPU thread of the same machine.

Usage: python benchmarks/gpu.py [training] [evaluation]

Times are wall-clock. An epoch leaves out validation, which always runs on the CPU.
"""

import time

import numpy as np
import torch
from harness import header, row, run_sections
from threadpoolctl import threadpool_limits

import wavefair as wf
from wavefair.training.learned_cells import LearnedCellsTrainer
from wavefair.training.link_gnn import LinkGnnTrainer
from wavefair.training.resilient_gnn import ResilientGnnTrainer
from wavefair.training.sagnn import SagnnTrainer

TRAINERS = {
    "`sagnn`, 200 steps": (SagnnTrainer, {"graphs": 20, "replay_graphs": 0}),
    "`learned-links`, 30 forecast episodes": (LinkGnnTrainer, {"episodes": 30}),
    "`resilient-gnn`": (ResilientGnnTrainer, {"epochs": 2}),
    "`resilient-gnn`, 32 APs": (
        ResilientGnnTrainer,
        {"epochs": 2, "aps": 32, "users": 160, "networks": 32, "validation_networks": 1},
    ),
    "`learned-cells`, 100 steps": (LearnedCellsTrainer, {"epochs": 2, "steps": 100}),
}
LINKS = {"family": "paper"}, {"min_share": 0.1}, "active_percent"
CELLS = {"family": "cells"}, {"min_rate": 0.6, "slack_cost": 30, "warmup": 100}, "mean_rate"


def timed(job, *arguments, **options):
    started = time.perf_counter()
    result = job(*arguments, **options)
    torch.cuda.synchronize()
    return result, time.perf_counter() - started


def training():
    header("One epoch of", "CPU", "GPU", "Faster by")
    for name, (make, options) in TRAINERS.items():
        times = []
        for device in ("cpu", "cuda"):
            trainer = make(device=device, **options)
            trainer.train_epoch(0, np.random.default_rng(0))
            times.append(timed(trainer.train_epoch, 1, np.random.default_rng(1))[1])
        row(name, *(f"{seconds:.2f} s" for seconds in times), f"{times[0] / times[1]:.1f}")


def evaluation():
    header("64 cases of", "NumPy", "`--device cuda`", "Faster by", "Mean figure: NumPy, GPU")
    for policy, (drawn, options, figure) in (
        ("sagnn", LINKS),
        ("learned", LINKS),
        ("resilient-gnn", CELLS),
    ):
        runs = []
        for device in (None, "cuda"):
            wf.compare(drawn | {"count": 1}, [policy], device=device, **options)
            runs.append(
                timed(wf.compare, drawn | {"count": 64}, [policy], device=device, **options)
            )
        times = [seconds for _, seconds in runs]
        row(
            f"`{policy}` on {drawn['family']}",
            *(f"{seconds:.1f} s" for seconds in times),
            f"{times[0] / times[1]:.1f}",
            ", ".join(f"{found.means[0][figure]:.3f}" for found, _ in runs),
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        run_sections(training, evaluation)
