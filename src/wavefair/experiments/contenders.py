"""The policies of a study: built-in ones, those with a user's model, and a user's own."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavefair.core.errors import InputError, check_choice
from wavefair.core.policies import make_policy, name_of, own_policy
from wavefair.experiments.problems import Problem
from wavefair.experiments.sources import file_digest
from wavefair.models.store import Model, read_model


@dataclass(frozen=True, eq=False)
class Contender:
    """`policy` is a built-in name, or an object that each case gets a fresh copy of."""

    name: str
    policy: Any
    model: Model | None = None
    model_digest: str = ""

    def fresh(self) -> Any:
        return self.policy() if isinstance(self.policy, type) else deepcopy(self.policy)


def contender_of(problem: Problem, choice: Any, folder: Path = Path()) -> Contender:
    """Take ``NAME``, ``NAME=MODEL_FILE``, ``package.module:Class`` or a policy object."""
    if isinstance(choice, Contender):
        return choice
    if not isinstance(choice, str):
        return Contender(name_of(choice), own_policy(choice))
    name, _, file = choice.partition("=")
    if ":" in name:
        return Contender(choice, own_policy(choice))
    check_choice("policy", name, [*problem.policies, problem.yardstick])
    if not file:
        return Contender(name, name)
    if name == problem.yardstick:
        raise InputError(f"{name} takes no model. Leave out ={file}.")
    model = read_model(folder / file)
    try:
        make_policy(problem.policies, name, model=model)
    except InputError as error:
        raise InputError(f"{choice}: {error}") from error
    return Contender(choice, name, model, file_digest(folder / file))
