"""What `--help` shows beyond each command's own words: placeholders and examples."""

from functools import partial
from typing import Any

from typer.core import TyperArgument, TyperGroup

from cli.completion import candidates

# By parameter, for those that name none of their own. An argument's default is its name, and an option's is TEXT.
_PLACEHOLDERS = {
    "agent": "AGENT",
    "duration": "SPAN",
    "home": "FOLDER",
    "ids": "ID",
    "lane": "LANE",
    "machine": "NAME",
    "path": "PATH",
    "runs": "N",
    "seed": "N",
    "to": "PAGE",
}
HELP_FLAGS = ["--help", "-h"]
EXAMPLES = {
    "init": "syncd init ~/Memory --machine desk",
    "join": "syncd join ~/Memory --machine laptop",
    "connect": "syncd connect claude",
    "grant": "syncd grant codex claude/plan.md --for 2h",
    "run": "syncd run --once --dry-run",
    "history": "syncd history projects/plan.md --browse",
    "restore": "syncd restore projects/plan.md 4f2a9c",
    "search": "syncd search staging port --since 2w",
    "recall": 'syncd recall "which port does staging use?"',
    "write": "syncd write claude/log.md --agent claude --append",
    "remember": 'syncd remember "We use uv" --agent codex --type decision',
    "handoff": 'syncd handoff ledger --agent codex --next "Refunds"',
    "promote": "syncd promote claude/memory/ports.md --to Ops/",
    "merge": "syncd merge base.md ours.md theirs.md",
}


class Root(TyperGroup):
    def make_context(self, *arguments: Any, **options: Any) -> Any:
        _dress(self, "")
        return super().make_context(*arguments, **options)


def _dress(command: Any, name: str) -> None:
    if name in EXAMPLES:
        command.epilog = f"Example: {EXAMPLES[name]}"
    for parameter in command.get_params(command.context_class(command, help_option_names=HELP_FLAGS)):
        _name_value(parameter)
        if not parameter.type_descriptor.is_choice:
            parameter._custom_shell_complete = partial(_complete, name)
    for word, inner in getattr(command, "commands", {}).items():
        _dress(inner, f"{name} {word}".strip())


def _name_value(parameter: Any) -> None:
    """Typer would show Python's types."""
    label = None
    if isinstance(parameter, TyperArgument):
        usage = parameter.metavar
        if not usage:
            word = _PLACEHOLDERS.get(parameter.name, parameter.name.upper()) + "..." * (parameter.nargs != 1)
            usage = parameter.metavar = word if parameter.required else f"[{word}]"
        vars(parameter)["get_usage_pieces"] = lambda ctx: [usage]
    elif not parameter.is_flag:
        choices = parameter.type_descriptor.choices or ()
        label = (
            parameter.metavar or " | ".join(map(str, choices)) or _PLACEHOLDERS.get(parameter.name, "TEXT")
        )
    vars(parameter)["_get_number_range_help_str"] = lambda: None  # Such as `x>=1`.
    vars(parameter)["display_type_rich"] = lambda ctx: label


def _complete(command: str, context: Any, parameter: Any, start: str) -> list[str]:
    return candidates(
        command, parameter.name, start, context.params.get("library"), context.params.get("path")
    )
