"""Study files: the networks, policies and options of a sweep, as TOML."""

import glob
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.core.options import NAME, whole
from wavefair.experiments.cases import Case, cross_cases
from wavefair.experiments.contenders import contender_of
from wavefair.experiments.journal import journal_of
from wavefair.experiments.problems import PROBLEMS, Problem, find_problem
from wavefair.experiments.settings import as_list, checked, crossed
from wavefair.experiments.sources import MAX_CASES, Source, file_sources, generated_sources
from wavefair.formats.source import TOO_DEEP, decode, naming, read_bytes

VERSION = 1

_OWN_KEYS = ("version", "problem", "policy", "seed", "networks")
_NO_NETWORKS = 'it needs a [[networks]] table, with files = "*.csv" or family = "paper".'


def read_study(path: FilePath) -> list[Case]:
    """Return a study's cases, in the order of its table."""
    folder = Path(path).parent
    with naming(path):
        study = _parse(decode(read_bytes(path)))
        if checked("version", study.pop("version", VERSION), whole(least=0)) != VERSION:
            raise InputError(f"this wavefair reads version {VERSION} only. Upgrade it.")
        name = checked("problem", study.pop("problem", None), NAME)
        known = [*_OWN_KEYS, *(key for each in PROBLEMS.values() for key in each.options)]
        for key in study:
            check_choice("key", key, dict.fromkeys(known))
        tables = as_list(study.pop("networks", []))
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise InputError(_NO_NETWORKS)
        policies = crossed({"policy": study.pop("policy", "learned")}, {"policy": NAME})["policy"]

        files = [_matching(table, folder) for table in tables]
        words = [*study, *policies, *(key for table in tables for key in table)]
        words += [str(family) for table in tables for family in as_list(table.get("family", []))]
        problem = find_problem(name, [folder / names[0] for names in files if names], words)
        sources: dict[Source, None] = {}
        for table, names in zip(tables, files, strict=True):
            sources |= dict.fromkeys(_sources(problem, table, names, folder))
            check_limit("networks", len(sources), MAX_CASES, "Split the study.")
        contenders = [contender_of(problem, policy, folder) for policy in policies]
        return cross_cases(problem, list(sources), contenders, study, folder)


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"it is not valid TOML: {error}. Correct it there.") from error
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def _matching(table: Mapping[str, Any], folder: Path) -> list[str]:
    names: list[str] = []
    if "files" not in table:
        return names
    for pattern in crossed({"files": table["files"]}, {"files": NAME})["files"]:
        found = [pattern]
        if not (folder / pattern).is_file():  # a real name may hold brackets
            matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
            found = [name for name in matches if _may_be_network(folder / name)]
        if not found:
            raise InputError(f"no file matches {pattern!r}. Paths start at the study's folder.")
        names += sorted(Path(name).as_posix() for name in found)
    return names


def _may_be_network(path: Path) -> bool:
    """Pass over studies and their outputs, which often share a folder with the networks."""
    is_ours = path.suffix in (".toml", ".journal") or journal_of(path).exists()
    return path.is_file() and not is_ours


def _sources(
    problem: Problem, table: dict[str, Any], files: list[str], folder: Path
) -> list[Source]:
    own = problem.reading if files else problem.sizes
    for key in table.keys() - own:
        if key in problem.options or key in _OWN_KEYS:
            remedy = "Move it above the first table."
            if key == "seed":
                remedy += " A generator's seeds are set by count and first_seed."
            raise InputError(f"{key} is under [[networks]]. {remedy}")
        if not files:
            check_choice("key", key, ["files", "family", "count", "first_seed", *sorted(own)])
    if not files:
        return generated_sources(problem, table)
    return file_sources(problem, files, {k: v for k, v in table.items() if k != "files"}, folder)
