"""Command-line flags from the option classes, so that each option is declared once."""

import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.core import TyperCommand

F = TypeVar("F", bound=Callable[..., None])
_METAVARS = {int: "INTEGER", float: "NUMBER", str: "TEXT"}


class OnceEach(TyperCommand):
    """A flag that takes one value may be given once. Click would quietly keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for flag in given:
            if given.count(flag) > 1 and not flag.multiple:
                ctx.fail(f"{flag.opts[0]} is given twice. Give it once.")
        return super().parse_args(ctx, args)


def _flag(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    flag, kind = f"--{name.replace('_', '-')}", field.annotation
    repeated = typing.get_origin(kind) in (tuple, dict)
    while typing.get_origin(kind) not in (None, typing.Literal):
        kind = typing.get_args(kind)[0]
    text = (field.description or "").replace("`", "")
    if choices := [choice for choice in typing.get_args(kind) if choice.isidentifier()]:
        text = f"{', '.join(choices)}. {text}"
    if kind is bool:
        flag = flag if field.default is False else f"{flag}/--no-{flag[2:]}"
    default = (
        not field.is_required()
        and field.default not in (None, (), {})
        and kind is not bool
        and str(field.default)
    )
    option = typer.Option(
        flag,
        help=text + " May be repeated." * repeated,
        metavar=None if kind is bool else _METAVARS.get(kind, "TEXT"),  # type: ignore[arg-type]
        show_default=default,
        rich_help_panel=panel,
    )
    # Values stay text here: the option classes check them, with the same messages as over HTTP.
    taken: Any = bool | None if kind is bool else list[str] | None if repeated else str | None
    unset = inspect.Parameter.empty if field.is_required() else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=unset, annotation=Annotated[taken, option]
    )


def with_flags(panels: dict[str, type[BaseModel]]) -> Callable[[F], F]:
    """Replace a command's **options by a flag for each field."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        by_name: dict[str, inspect.Parameter] = {}
        for panel, kind in panels.items():
            for name, field in kind.model_fields.items():
                by_name.setdefault(name, _flag(name, field, panel))
        flags = list(by_name.values())
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in own + flags}
        return command

    return decorate
