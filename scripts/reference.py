"""Writes docs/commands.md and docs/configuration.md from the code. A test fails when they are stale."""

import ast
import inspect
import itertools
import json
from pathlib import Path

import msgspec
import msgspec.inspect
import typer.main

from postkeep.cli import build
from postkeep.config import Config

DOCS = Path(__file__).parent.parent / "docs"

COMMANDS_HEAD = """\
# Commands

<!-- Written by scripts/reference.py. -->

`--json` prints one JSON document on standard output; progress and logs go to standard error. Exit 0 is done, 1 is
failed or refused, and 2 is wrong usage, query or configuration. Output is redacted, except from `raw`, `export`,
`backup`, `documents get` and `--original`. `postkeep --install-completion` sets up your shell.
"""

CONFIGURATION_HEAD = """\
# Configuration

<!-- Written by scripts/reference.py. -->

`config.toml` lies in the home, and is optional. The home is `POSTKEEP_HOME`, else the platform's data folder;
`postkeep status` shows it. Running processes notice an edit, and keep the earlier configuration if it is invalid; only
`database` needs a restart. The file never holds a mail password, only where to find it.

```toml
me = ["alex@home.example"]

[accounts.home]
url = "imaps://alex@mail.home.example"
password_command = "pass show mail/home"

[redaction]
enable = ["phone"]
```
"""


def commands(command=None, path=()):
    command = command or typer.main.get_command(build())
    children = getattr(command, "commands", {})
    if path and (not children or command.invoke_without_command):
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = [
            each.metavar or (each.name.upper() if each.required else f"[{each.name.upper()}]") for each in arguments
        ]
        yield f"\n## {' '.join([*path, *usage])}\n\n{command.help}\n"
        options = [each for each in command.params if each not in arguments and "--json" not in each.opts]
        if options:
            yield "\n" + "".join(f"- `{_spelling(each)}`: {each.help}{_default(each)}\n" for each in options)
    for name, child in children.items():
        yield from commands(child, (*path, name))


def _spelling(option):
    value = "" if option.is_flag else f" {option.metavar or option.name.upper()}"
    return "/".join([*option.opts, *option.secondary_opts]) + value


def _default(option):
    return f" Default: `{option.default}`." if option.default else ""


def _notes(section):
    """The docstring under each key, inherited ones included."""
    ours = [each for each in section.__mro__ if each.__module__.startswith("postkeep.")]
    return {
        field.target.id: " ".join(after.value.value.split())
        for each in ours
        for field, after in itertools.pairwise(ast.parse(inspect.getsource(each)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def configuration(section=Config, title="Top of the file", path=""):
    notes = _notes(section)
    yield f"\n## {title}\n\n| Key | Default | Meaning |\n|---|---|---|\n"
    tables = []
    for field in msgspec.inspect.type_info(section).fields:
        name, kind = f"{path}{field.encode_name}", field.type
        if isinstance(kind, msgspec.inspect.StructType):
            tables.append((kind.cls, f"`[{name}]`", f"{name}."))
        elif isinstance(inner := getattr(kind, "value_type", None), msgspec.inspect.StructType):
            tables.append((inner.cls, f"`[{name}.NAME]`", f"{name}.NAME."))
        elif isinstance(inner := getattr(kind, "item_type", None), msgspec.inspect.StructType):
            tables.append((inner.cls, f"`[[{name}]]`", f"{name}."))
        else:
            unset = field.default in (None, (), msgspec.NODEFAULT)
            default = (
                "required" if field.required else "" if unset else f"`{json.dumps(msgspec.to_builtins(field.default))}`"
            )
            yield f"| `{field.encode_name}` | {default} | {notes[field.name].replace('|', chr(92) + '|')} |\n"
    for table in tables:
        yield from configuration(*table)


def pages():
    return {
        DOCS / "commands.md": COMMANDS_HEAD + "".join(commands()),
        DOCS / "configuration.md": CONFIGURATION_HEAD + "".join(configuration()),
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
