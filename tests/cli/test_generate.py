import json
from pathlib import Path

import numpy as np
import pytest

from wavefair.formats.networks.network import read_network
from wavefair.links.model.generator import FAMILIES, generate_network


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_written_as_it_was_drawn(wavefair, family):
    done = wavefair("generate", family, "--links", 40, "--seed", 3, "--out", "n.json", "--json")
    drawn, back = generate_network(family, links=40, seed=3), read_network("n.json")
    assert back.link_ids == drawn.link_ids
    assert json.loads(done.stdout)["links"] == drawn.num_links
    np.testing.assert_equal(back.positions_m, drawn.positions_m)


def test_links_go_to_standard_output_by_default(wavefair):
    assert wavefair("generate", "ring", "--links", 3).stdout == "source,target\n0,1\n1,2\n2,0\n"


def test_cells(wavefair):
    wavefair("generate", "cells", "--aps", 2, "--users", 5, "--slots", 7, "--out", "c.npz")
    assert np.load("c.npz")["gain"].shape == (7, 2, 5)


@pytest.mark.parametrize(
    "arguments",
    [
        ["rnig"],
        ["ring", "--aps", 3],
        ["cells"],
        ["cells", "--links", 3, "--out", "c.npz"],
        ["--out", "n.xlsx"],
    ],
)
def test_options_that_do_not_apply_are_refused(wavefair, arguments):
    assert wavefair("generate", *arguments).returncode == 2
    assert not list(Path().iterdir())
