"""wavefair as the scheduler of a Sionna SYS simulation, beside Sionna's proportional-fair one.

Sionna draws the street channel, adapts each transmission's MCS and decides what is decoded.
Needs `pip install sionna-no-rt`, and takes about a minute.
"""

import numpy as np
import sionna.phy
import sionna.sys
import torch
from sionna.phy.channel import cir_to_ofdm_channel, subcarrier_frequencies
from sionna.phy.channel.tr38901 import PanelArray, UMi

import wavefair as wf

CARRIER_HZ, BANDWIDTH_HZ, P_MAX_DBM, NOISE_FIGURE_DB = 3.5e9, 20e6, 44.0, 9.0
NOISE_W = 10 ** ((-174 + NOISE_FIGURE_DB - 30) / 10) * BANDWIDTH_HZ
SUBBANDS, TONES = 8, 32  # the band is sampled at so many frequencies
ELEMENTS = 1000  # that carry data, in one subband and slot
PDSCH = {"mcs_table_index": 1, "mcs_category": 1}


def street_response(users_per_sector=6, slots=200, seed=0):
    """Return the frequency response of 21 sectors to users at 3 km/h, a symbol for each 1 ms."""
    sionna.phy.config.seed = seed
    walking = dict.fromkeys(["min_ut_velocity", "max_ut_velocity"], 3 / 3.6)
    topology = sionna.sys.gen_hexgrid_topology(1, 1, users_per_sector, "umi", **walking)
    handset, panel = (
        PanelArray(1, 1, "single", "V", kind, CARRIER_HZ) for kind in ("omni", "38.901")
    )
    model = UMi(CARRIER_HZ, "low", handset, panel, "downlink")
    model.set_topology(*topology)
    return cir_to_ofdm_channel(
        subcarrier_frequencies(TONES, BANDWIDTH_HZ / TONES), *model(slots, 1e3)
    )


class Simulation:
    """The true channel and Sionna's PHY. Each subband carries a transport block of its own."""

    def __init__(self, response):
        radio = {"p_max_dbm": P_MAX_DBM, "noise_w": NOISE_W}
        self.tones = wf.from_sionna(response, **radio)
        self.channels = wf.from_sionna(response, subbands=SUBBANDS, **radio)
        self.cells = self.channels.serving_ap == np.arange(self.channels.num_aps)[:, None]
        self.phy = sionna.sys.PHYAbstraction()
        self.adaptation = sionna.sys.InnerLoopLinkAdaptation(self.phy, bler_target=0.1)

    def sinr(self, slot, tx_power, ap_power=None):
        """Return (tones, users) SINRs for the power [W] that each user is sent on each tone."""
        ap_power = tx_power @ self.cells.T if ap_power is None else ap_power
        gain = self.tones.gain[slot]
        interference = np.einsum("ta,tau->tu", ap_power, gain * ~self.cells)
        return tx_power * (gain * self.cells).sum(axis=1) / (interference + NOISE_W / TONES)

    def user_power(self, is_scheduled, tx_power):
        """Return the (tones, users) power [W] from one slot of what `to_sionna` returns."""
        ap_power = tx_power[:, :, 0].sum(axis=1).T  # (tones, APs); an AP sends one stream at a time
        return is_scheduled[0, :, :, 0] * (ap_power @ self.cells)

    def decoded(self, sinr):
        """Return each user's rate [bit/s/Hz]."""
        sinr = torch.tensor(sinr, dtype=torch.float32).reshape(SUBBANDS, 1, -1, sinr.shape[1], 1)
        mcs = self.adaptation(sinr=sinr.expand(-1, 12, -1, -1, -1), **PDSCH)
        effective = sionna.sys.EESM()(sinr, mcs, **PDSCH)
        elements = (ELEMENTS * (effective > 0)).int()
        bits = self.phy(mcs, sinr_eff=effective, num_allocated_re=elements, **PDSCH)[0]
        return bits.sum(axis=0).numpy() / (SUBBANDS * ELEMENTS)


def run_wavefair(simulation, delivered, **options):
    """Return (slots, users) rates. `delivered` turns SINRs into them."""
    channels, rates = simulation.channels, []
    allocator = wf.Allocator(
        p_max_w=channels.p_max_w,
        noise_w=channels.noise_w,
        serving_ap=channels.serving_ap,
        slots=channels.num_slots,
        **options,
    )
    for slot, gain in enumerate(channels.gain):
        is_scheduled, tx_power = wf.to_sionna(
            allocator.step(gain), association=channels.serving_ap, subcarriers=TONES
        )
        power_w = simulation.user_power(is_scheduled, tx_power[0])
        rates.append(delivered(simulation.sinr(slot, power_w)))
        allocator.feedback(rates[-1])
    return np.array(rates)


def run_sionna(simulation, delivered, achievable):
    """Do the same with Sionna's scheduler in each sector, at full power."""
    cells, (aps, users) = simulation.cells, simulation.cells.shape
    scheduler = sionna.sys.PFSchedulerSUMIMO(users, SUBBANDS, 1, batch_size=aps)
    share_w, rates = simulation.channels.p_max_w / TONES, [np.zeros(users)]
    full = np.full((TONES, 1), share_w) * cells.any(axis=1)
    for slot in range(simulation.channels.num_slots):
        possible = achievable(simulation.sinr(slot, share_w, full)).reshape(SUBBANDS, -1, users)
        offered = (possible.mean(axis=1) + 1e-9) * cells[:, None, None]
        chosen = scheduler(
            *(torch.tensor(each).float() for each in (np.tile(rates[-1], (aps, 1)), offered))
        )
        is_scheduled = (chosen[:, 0, :, :, 0].numpy() & cells[:, None]).any(axis=0)
        tx_power = share_w * is_scheduled.repeat(TONES // SUBBANDS, axis=0)
        rates.append(delivered(simulation.sinr(slot, tx_power)))
    return np.array(rates[1:])


def main(warmup=100, **sizes):
    simulation, table = Simulation(street_response(**sizes)), wf.read_rate_table("5g-nr")
    runs = {
        "Sionna's PF": run_sionna(simulation, simulation.decoded, table.reached),
        "wavefair": run_wavefair(simulation, simulation.decoded, rate_table=table, warmup=warmup),
    }
    for name, rates in runs.items():
        means = rates[warmup:].mean(axis=0)
        print(f"{name}: mean {means.mean():.3f}, 5th percentile {np.percentile(means, 5):.3f}")
    return runs


if __name__ == "__main__":
    main()
