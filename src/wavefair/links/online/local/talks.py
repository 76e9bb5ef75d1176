"""The rounds that lead up to a bid, written once for NumPy and PyTorch.

Arrays have a row for each contender, and no row ever reads another: all that passes between
them is what the generator yields and is sent.

The rule without a network starts from an earlier slot, and moves in three rounds. Holders say
what they are worth, so that the others learn their price. Those who would gain say how much. The
local maxima join, and the holders beside them give way. Holes are filled in any round.
"""

from collections.abc import Generator
from typing import NamedTuple

from wavefair.models import local_gnn
from wavefair.models.arrays import Array, Weights, namespace, single

VALUE, HELD, GAIN, JOINS, PRESENT = range(5)
RULE_NUMBERS = 5

# These were tuned on generated networks. Gains and bids are in parts of a contender's own value.
_WANDER = 0.04, 0.1  # added to a gain, always and at random, so that equal slots are tried too
_CROWDING = 0.25  # how much idle rivals count against a contender, which would shut them out
_UNCROWDED, _LUCK = 0.7, 0.05  # what each adds to the bid of an idle contender
_HOLDER_BIDS = 1.35, 3.0  # where the bid is the only chance to move, and after a move
_SHARPNESS = 2.0  # of the rule's bid, in the GNN's units
_MOST_UNHEARD = 2  # one for each of a link's radios
_TINY = 1e-30


class Message(NamedTuple):
    """(contenders, numbers), and whether they update those of the round before."""

    numbers: Array
    is_update: bool


class Stake(NamedTuple):
    """What a contender knows by itself.

    Attributes
    ----------
    value
        What a transmission is worth, in any unit that its rivals share.
    holds
        1 if it starts out with the slot.
    past : (contenders, `local_gnn.PAST`)
        What it did in some earlier slots, and how often it transmits.
    luck : (contenders, 2)
        Its own random numbers, from 0 to 1.
    """

    value: Array
    holds: Array
    past: Array
    rivals: Array
    luck: Array


def talk(stake: Stake, rounds: int, weights: Weights | None) -> Generator[Message, Array, Array]:
    """Yield each round's messages, and return the bids.

    Each message is answered with the (2, contenders, numbers) sums and maxima over rivals.
    """
    value, holds, past, rivals, luck = stake
    xp, gain, joins = namespace(value), 0 * value, 0 * value
    is_unsure = 0 * value
    bid = xp.log(value + _TINY) - 0.7 * xp.log(1 + rivals) + 0.3 * holds + 0.4 * luck[:, 0]
    if weights:
        own = [holds, xp.log(1 + rivals) - 2, 2 * luck[:, 0] - 1, xp.sign(value), 1 + gain]
        state = local_gnn.embed(weights, single(xp.concatenate([xp.stack(own, 1), past], axis=1)))
    for turn in range(rounds):
        left, numbers = (
            rounds - 1 - turn,
            xp.stack([value, holds * value, gain, joins, 1 + 0 * gain], 1),
        )
        if weights:
            state, plain, scaled = local_gnn.speak(weights, state, left)
            numbers = xp.concatenate([numbers, plain, scaled * value[:, None]], axis=1)
        heard = yield Message(numbers, turn > 0)

        (sums, most), chance = heard, (luck[:, 0] + turn * luck[:, 1]) % 1
        is_outbid, is_free = most[:, GAIN] >= gain + _TINY, most[:, JOINS] == 0
        joins = xp.sign(gain) * ~is_outbid * is_free
        holds = xp.maximum(joins, holds * is_free)
        uncrowded = value / (value + _CROWDING * (sums[:, VALUE] - sums[:, HELD]) + _TINY)
        # A rival that has gone unheard may be a holder, and worth as much as those heard.
        unheard = (rivals - sums[:, PRESENT]).clip(0, _MOST_UNHEARD)
        price = sums[:, HELD] + unheard * (sums[:, VALUE] + value) / (sums[:, PRESENT] + 1)
        profit = (1 - price / (value + _TINY)).clip(-3)
        may_move = is_unsure * (turn == 1) + (turn % 3 == 0 and (turn == 0 or left >= 3))
        moving = (profit + _WANDER[0] + _WANDER[1] * chance).clip(0)
        gain = xp.where(may_move > 0, moving, (price == 0) * ~is_outbid * (1 + 0.1 * chance))
        is_unsure = unheard  # such a link gets a second try, once it has heard more
        gain = gain * (1 - holds) * is_free * value * uncrowded
        idle = profit + _UNCROWDED * uncrowded - 3 * ~is_free
        bid = xp.where(holds > 0, _HOLDER_BIDS[turn > 0] + joins, idle) + _LUCK * chance

        if weights:
            scale = (value + most[:, VALUE] + _TINY) / 2
            known = [2 * xp.log(value / scale + 0.05), 2 * value / scale - 2, holds, bid, profit]
            numbers = heard[..., RULE_NUMBERS:]
            state = local_gnn.listen(
                weights, state, numbers, scale, single(xp.stack(known, 1)), left
            )
    return local_gnn.bid(weights, state, _SHARPNESS * bid) if weights and rounds else bid
