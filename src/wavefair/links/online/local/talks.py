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

# The numbers that open each message. The GNN's own follow them.
VALUE, HELD, GAIN, JOINS, PRESENT = range(5)
RULE_NUMBERS = 5

_MOST_UNHEARD = 2  # one for each of a link's radios
_TINY = 1e-30  # keeps a value of 0 out of logarithms and divisors


class _Tuning(NamedTuple):
    """Tuned on generated networks. Gains and bids are in parts of a contender's own value."""

    added_gain: float = 0.04  # so that equal slots are tried too
    random_gain: float = 0.1  # the same, at random
    crowding: float = 0.25  # how much idle rivals count against one that would shut them out
    uncrowded_bid: float = 0.7  # what having few idle rivals adds to an idle contender's bid
    random_bid: float = 0.05  # which breaks ties
    first_holder_bid: float = 1.35  # where the bid is the only chance to move
    later_holder_bid: float = 3.0  # after a move
    sharpness: float = 2.0  # of the rule's bid, in the GNN's units


_TUNING = _Tuning()


class Message(NamedTuple):
    """(contenders, numbers), and whether they update those of the round before."""

    numbers: Array
    is_update: bool


class LocalState(NamedTuple):
    """What a contender knows by itself.

    Attributes
    ----------
    value
        What a transmission is worth, in any unit that its rivals share.
    holds
        1 if it starts out with the slot.
    past : (contenders, `local_gnn.PAST`)
        What it did in some earlier slots, and how often it transmits.
    draws : (contenders, 2)
        Its own random numbers, from 0 to 1.
    """

    value: Array
    holds: Array
    past: Array
    rivals: Array
    draws: Array


def talk(
    local: LocalState, rounds: int, weights: Weights | None
) -> Generator[Message, Array, Array]:
    """Yield each round's messages, and return the bids.

    Each message is answered with the (2, contenders, numbers) sums and maxima over rivals.
    """
    value, holds, past, rivals, draws = local
    xp = namespace(value)
    gain = 0 * value
    joins = 0 * value
    is_unsure = 0 * value
    bid = xp.log(value + _TINY) - 0.7 * xp.log(1 + rivals) + 0.3 * holds + 0.4 * draws[:, 0]
    if weights:
        own = [holds, xp.log(1 + rivals) - 2, 2 * draws[:, 0] - 1, xp.sign(value), 1 + gain]
        state = local_gnn.embed(weights, single(xp.concatenate([xp.stack(own, 1), past], axis=1)))
    for turn in range(rounds):
        left = rounds - 1 - turn
        numbers = xp.stack([value, holds * value, gain, joins, 1 + 0 * gain], 1)
        if weights:
            state, plain, scaled = local_gnn.speak(weights, state, left)
            numbers = xp.concatenate([numbers, plain, scaled * value[:, None]], axis=1)
        heard = yield Message(numbers, turn > 0)

        sums, most = heard
        chance = (draws[:, 0] + turn * draws[:, 1]) % 1
        is_outbid = most[:, GAIN] >= gain + _TINY
        is_free = most[:, JOINS] == 0
        joins = xp.sign(gain) * ~is_outbid * is_free
        holds = xp.maximum(joins, holds * is_free)
        uncrowded = value / (value + _TUNING.crowding * (sums[:, VALUE] - sums[:, HELD]) + _TINY)
        # A rival that has gone unheard may be a holder, and worth as much as those heard.
        unheard = (rivals - sums[:, PRESENT]).clip(0, _MOST_UNHEARD)
        price = sums[:, HELD] + unheard * (sums[:, VALUE] + value) / (sums[:, PRESENT] + 1)
        profit = (1 - price / (value + _TINY)).clip(-3)
        may_move = is_unsure * (turn == 1) + (turn % 3 == 0 and (turn == 0 or left >= 3))
        moving = (profit + _TUNING.added_gain + _TUNING.random_gain * chance).clip(0)
        gain = xp.where(may_move > 0, moving, (price == 0) * ~is_outbid * (1 + 0.1 * chance))
        is_unsure = unheard  # such a link gets a second try, once it has heard more
        gain = gain * (1 - holds) * is_free * value * uncrowded
        idle = profit + _TUNING.uncrowded_bid * uncrowded - 3 * ~is_free
        holder_bid = _TUNING.later_holder_bid if turn else _TUNING.first_holder_bid
        bid = xp.where(holds > 0, holder_bid + joins, idle) + _TUNING.random_bid * chance

        if weights:
            scale = (value + most[:, VALUE] + _TINY) / 2
            known = [2 * xp.log(value / scale + 0.05), 2 * value / scale - 2, holds, bid, profit]
            numbers = heard[..., RULE_NUMBERS:]
            state = local_gnn.listen(
                weights, state, numbers, scale, single(xp.stack(known, 1)), left
            )
    return local_gnn.bid(weights, state, _TUNING.sharpness * bid) if weights and rounds else bid
