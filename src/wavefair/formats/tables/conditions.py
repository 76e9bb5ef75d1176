"""Conditions on attributes as users type them, such as `status=active,60GHz`."""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wavefair.core.errors import InputError
from wavefair.formats.tables.records import as_text

Where = str | Iterable[str] | Mapping[str, object]

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*", re.DOTALL)


class Condition(NamedTuple):
    attribute: str
    relation: str
    values: list[str]

    def __str__(self) -> str:
        return f"{self.attribute}{self.relation}{','.join(self.values)}"


def parse_conditions(where: Where) -> list[Condition]:
    if isinstance(where, Mapping):
        conditions = []
        for name, given in where.items():
            values = given if isinstance(given, list | tuple | set) else [given]
            conditions.append(Condition(name, "=", list(map(as_text, values))))
        return conditions
    return [_parse(text) for text in ([where] if isinstance(where, str) else where)]


def _parse(text: str) -> Condition:
    parts = _CONDITION.fullmatch(text)
    if not parts:
        raise InputError(
            f"`where` {text!r} is not a condition. Write one such as status=active,60GHz "
            "or 'pdr>=0.5', in quotes if it holds < or >."
        )
    attribute, relation, values = parts.groups()
    each = [values] if relation in ORDERS else list(map(str.strip, values.split(",")))
    return Condition(attribute, relation.replace("==", "="), each)
