"""Allocate on a 3GPP street channel from Sionna, and check our rates against Sionna's SINR.

Needs `pip install sionna-no-rt`.
"""

import numpy as np
import sionna.phy
import torch
from sionna.phy.channel import cir_to_ofdm_channel, subcarrier_frequencies
from sionna.phy.channel.tr38901 import PanelArray, UMi
from sionna.sys import geometry_sinr_db, get_pathloss

import wavefair as wf

APS, USERS, SLOTS, WARMUP = 4, 12, 100, 40
CARRIER_HZ, BANDWIDTH_HZ, NOISE_FIGURE_DB, P_MAX_DBM = 3.5e9, 360e3, 7.0, 10.0


def street_pathloss():
    """Return (1, users, APs, slots): four corners of a block, and users who walk between them."""
    sionna.phy.config.seed = 1
    antenna = PanelArray(1, 1, "single", "V", "omni", CARRIER_HZ)
    model = UMi(CARRIER_HZ, "low", antenna, antenna, "downlink")
    aps = torch.tensor([[[x, y, 10.0] for x in (0.0, 200.0) for y in (0.0, 200.0)]])
    users = torch.cat([20 + 160 * torch.rand(1, USERS, 2), torch.full((1, USERS, 1), 1.5)], dim=2)
    walking = torch.tensor([1.0, 0.0, 0.0]).expand(1, USERS, 3)
    indoors = torch.zeros(1, USERS, dtype=torch.bool)
    model.set_topology(users, aps, torch.zeros_like(users), torch.zeros_like(aps), walking, indoors)
    paths, delays = model(SLOTS, 1000.0)  # a sample for each slot of 1 ms
    response = cir_to_ofdm_channel(subcarrier_frequencies(12, BANDWIDTH_HZ / 12), paths, delays)
    return get_pathloss(response)[0]


def sionna_rates(pathloss, result):
    """Return each user's mean rate under our decisions, from Sionna's SINR."""
    total = np.zeros(USERS)
    for slot in range(WARMUP, SLOTS):
        on = np.flatnonzero(result.user[slot] >= 0)
        served = result.user[slot, on]
        loss_db = 10 * torch.log10(pathloss[0, :, :, slot][served][:, on])
        power_dbm = torch.tensor(10 * np.log10(result.power_w[slot, on]) + 30)
        sinr_db = geometry_sinr_db(
            loss_db, power_dbm, BANDWIDTH_HZ, NOISE_FIGURE_DB, serving=torch.arange(len(on))
        )
        total[served] += np.log2(1 + 10 ** (sinr_db.cpu().numpy() / 10))
    return total / (SLOTS - WARMUP)


pathloss = street_pathloss()
noise_w = 10 ** ((-174 + NOISE_FIGURE_DB - 30) / 10) * BANDWIDTH_HZ
channels = wf.from_sionna(pathloss, p_max_dbm=P_MAX_DBM, noise_w=noise_w)
result = wf.allocate(channels, min_rate=0.5, warmup=WARMUP)
print(result.summary())

difference = abs(sionna_rates(pathloss, result) - result.rates).max()
print(f"Sionna's SINR gives the same rates to within {difference:.0e} bit/s/Hz.")
