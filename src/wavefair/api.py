"""The names that `import wavefair as wf` offers."""

from wavefair.cells.allocator import Allocation, Allocator
from wavefair.cells.channels import Channels
from wavefair.cells.generator import add_fading, generate_channels
from wavefair.cells.result import CellResult
from wavefair.cells.run import allocate
from wavefair.cells.state import CellPolicy, CellState
from wavefair.core.errors import InputError
from wavefair.formats.network import read_network, write_network
from wavefair.links.diagnosis import Bottleneck, Diagnosis, diagnose
from wavefair.links.generator import generate_network
from wavefair.links.interference import Interference, build_interference
from wavefair.links.network import Network
from wavefair.links.pacing import DualRule
from wavefair.links.planner import plan
from wavefair.links.policies.base import Policy, Slot
from wavefair.links.result import LinkResult
from wavefair.links.run import schedule
from wavefair.links.scheduler import Decision, Scheduler
from wavefair.links.transmissions import Transmissions
from wavefair.links.verify import CheckResult, check

__all__ = [
    "Allocation",
    "Allocator",
    "Bottleneck",
    "CellPolicy",
    "CellResult",
    "CellState",
    "Channels",
    "CheckResult",
    "Decision",
    "Diagnosis",
    "DualRule",
    "InputError",
    "Interference",
    "LinkResult",
    "Network",
    "Policy",
    "Scheduler",
    "Slot",
    "Transmissions",
    "add_fading",
    "allocate",
    "build_interference",
    "check",
    "diagnose",
    "generate_channels",
    "generate_network",
    "plan",
    "read_network",
    "schedule",
    "write_network",
]
