"""Members in a run folder: members/N/M holds copy M of the Nth, as that model saves itself."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bakeoff.errors import distrust, require
from bakeoff.imports import own_model
from bakeoff.models.ensemble.folded import Folded
from bakeoff.models.on_parts import OnParts
from bakeoff.schema import Schema


def save_members(members: list[Any], folder: Path) -> list[list[str]]:
    """Returns the class of each copy of each."""
    classes = []
    for at, member in enumerate(members):
        copies = member.copies if isinstance(member, Folded) else [member]
        for number, one in enumerate(copies):
            (own := folder / "members" / str(at) / str(number)).mkdir(parents=True)
            one.save(own)
        classes.append([f"{type(one).__module__}.{type(one).__qualname__}" for one in copies])
    return classes


def load_members(classes: list[list[str]], folder: Path, schema: Schema, trust: bool) -> list[Any]:
    members = []
    for at, names in enumerate(classes):
        copies = []
        for number, name in enumerate(names):
            ours = own_model(name)
            require(ours or trust, distrust(folder.parent, name))
            one: Any = object.__new__(ours or resolve_name(name))
            one.load(folder / "members" / str(at) / str(number), *[trust] * bool(ours))
            copies.append(one)
        members.append(copies[0] if isinstance(copies[0], OnParts) else Folded(copies, schema))
    return members
