"""`syncd search`. Agents call it often, and typer alone takes ten times as long to load as a search takes."""

from cli.libraries import every, tagged
from cli.output import say, say_json, tell
from syncd.actions.searching import search, usable
from syncd.data.search.reader import STALE, Filters
from syncd.errors import SyncdError

_USAGE = "Usage: syncd search QUERY [--limit N] [--wiki] [--surface S] [--lane L] [--type T] [--since WHEN] [--json]"
SURFACES = ("startup", "index", "durable", "episodic", "handoff", "shared", "wiki")
_SWITCHES = ("--wiki", "--json")
_VALUED = ("--limit", "--surface", "--lane", "--type", "--since", "--library")


class _UsageError(Exception):
    pass


def asks_for_help(argv: list[str]) -> bool:
    """Among other words, `-h` is text to search for."""
    return argv == ["-h"] or "--help" in argv[: [*argv, "--"].index("--")]


def main(argv: list[str]) -> int:
    """`argv` is what follows `search`."""
    try:
        words, options = _parse(argv)
        if not words:
            raise _UsageError("give something to search for")
        limit, filters = _limit(options), _filters(options)
    except _UsageError as error:
        tell(_USAGE)
        tell(f"syncd: {error}.")
        return 2
    except SyncdError as error:
        tell(f"syncd: {error}")
        return 1
    try:
        hits, stale, faults = search(every(options.get("--library")), " ".join(words), limit, filters)
    except SyncdError as error:
        tell(f"syncd: {error}")
        return 1
    for remark in [*faults, *[STALE] * stale]:
        tell(remark)
    if "--json" in options:
        say_json([tagged(home, {**hit._asdict(), "stale": stale}) for home, hit in hits])
        return 0
    if not hits:
        tell("Nothing found." + ("" if filters.wiki or filters.surface else " --wiki searches the wiki too."))
    elif hits[0][1].partial:
        tell("No passage matches the whole query. These come closest.")
    for home, hit in hits:
        say(f"{usable(home, hit.path)}:{hit.line}  {hit.heading or hit.title}")
        say(f"    {hit.snippet}")
    return 0


def _parse(argv: list[str]) -> tuple[list[str], dict[str, str]]:
    words: list[str] = []
    options: dict[str, str] = {}
    rest = iter(argv)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if argument == "--":
            words += rest
        elif argument in _SWITCHES:
            options[argument] = ""
        elif name in _VALUED:
            options[name] = value if equals else next(rest, "")
            if not options[name]:
                raise _UsageError(f"{name} needs a value")
        elif words and argument.startswith("--") and " " not in argument:
            # A query may be `--force`, but after other words it is more likely a mistyped option.
            raise _UsageError(f"{name} is not an option; to search for it, put the query in quotes")
        else:
            words.append(argument)
    return words, options


def _limit(options: dict[str, str]) -> int:
    given = options.get("--limit", "10")
    if not given.isdecimal() or len(given) > 18 or int(given) < 1:
        raise _UsageError("--limit must be a whole number, 1 or more")
    return int(given)


def _filters(options: dict[str, str]) -> Filters:
    surface = options.get("--surface")
    if surface and surface.lower() not in SURFACES:
        raise _UsageError(f"--surface must be one of {', '.join(SURFACES)}")
    since = None
    if "--since" in options:
        from syncd.actions.when import moment

        since = moment(options["--since"])
    return Filters("--wiki" in options, surface, options.get("--lane"), options.get("--type"), since)
