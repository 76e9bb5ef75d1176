"""The names that `import wavefair as wf` offers."""

from wavefair.core.errors import InputError
from wavefair.links.network import Network

__all__ = ["InputError", "Network"]
