"""Sizes past which input is refused. Each is set well above real use."""

from wavefair.core.errors import InputError

MAX_FILE_BYTES = 512 * 2**20
MAX_NODES = 10_000_000
MAX_LINKS = 5_000_000
MAX_CONFLICTS = 100_000_000
MAX_SLOTS = 10_000_000
MAX_LINK_SLOTS = 2_000_000_000
MAX_CHANNELS = 64
MAX_RADIOS = 64
MAX_FLOWS = 200_000
MAX_OVERLOAD = 1000  # a flow's demand over the fastest link's rate
MAX_PACKETS = 10**9  # of one flow in one slot


def check_limit(what: str, size: float, limit: int, remedy: str) -> None:
    """Refuse a job before it is built, when its `size` is past `limit`."""
    if size > limit:
        raise InputError(f"{int(size):,} {what} is past the limit of {limit:,}. {remedy}")
