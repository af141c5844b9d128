"""A group of commands that lists them without importing them."""

from collections import ChainMap, UserDict
from pkgutil import resolve_name
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup


class Entry(NamedTuple):
    place: str  # MODULE:NAME of a function, or of a Typer with commands of its own
    summary: str  # its line in the group's help


def group_with(entries: dict[str, Entry]) -> type[TyperGroup]:
    """Return the class of a group that has these commands, after any that are registered with it."""

    class Group(TyperGroup):
        def __init__(self, **attributes: Any) -> None:
            super().__init__(**attributes)
            self._registered = self.commands
            self.commands = ChainMap(_ImportedOnUse(entries), self._registered)

        def list_commands(self, ctx: Any) -> list[str]:
            return list(self.commands)

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            rows = [
                (name, (command.help or "").partition("\n")[0]) for name, command in self._registered.items()
            ]
            rows += [(name, entry.summary) for name, entry in entries.items()]
            with formatter.section("Commands"):
                formatter.write_dl(rows)

    return Group


class _ImportedOnUse(UserDict[str, Any]):
    """Holds entries, and gives their commands."""

    def __getitem__(self, name: str) -> Any:
        target = resolve_name(self.data[name].place)
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=name)
        else:
            holder.command(name)(target)
        return typer.main.get_group(holder).commands[name]
