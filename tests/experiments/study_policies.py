"""Policies that misbehave on cue, for workers to import."""

import os
import signal
import time
from pathlib import Path

import numpy as np


class Turns:
    """Gives the links one slot each in turn."""

    def decide(self, slot):
        return np.arange(len(slot.weights)) == slot.number % len(slot.weights)


class Logged(Turns):
    """Adds a line to the file CUES/started for each case, and waits at the cue's case."""

    def start(self, interference, rng):
        cues = Path(os.environ["CUES"])
        # Where its own line ends is a case's number, however many workers append at once.
        with (cues / "started").open("ab", buffering=0) as file:
            file.write(b"x\n")
            number = file.tell() // 2
        if number == 4:
            (cues / "scratch").write_text(str(os.getpid()))
            (cues / "scratch").rename(cues / "waiting")
            deadline = time.monotonic() + 120
            while (cues / "waiting").exists() and time.monotonic() < deadline:
                time.sleep(0.02)


class Raises:
    def decide(self, slot):
        raise ZeroDivisionError("=no luck")


class Dies:
    def decide(self, slot):
        os.kill(os.getpid(), signal.SIGKILL)
