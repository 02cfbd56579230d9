import inspect
import json
import os
import subprocess
import sys
import unicodedata
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cli.commands import early
from cli.search import _SWITCHES, _VALUED, main
from resolver.contract_text import default_contract
from syncd.data.search.index import Index
from syncd.home.folder import Home


def store(notes, online=True):
    os.makedirs(Home().path, exist_ok=True)
    with closing(Index(Home().index, durable=False)) as index:
        index.update([(path, "v", text) for path, text in notes.items()], [], default_contract())
        index.mark(online)


@pytest.fixture
def search(capsys):
    def run(*argv):
        assert main(["--json", *argv]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def paths(hits):
    return [hit["path"] for hit in hits]


@pytest.mark.parametrize(
    "query",
    [
        *["working-memory", "memory.md", "C++", "C#", "don't", "v2.1.0", "a:b", "AND", '"x', "NEAR(a b)"],
        *["--force", "-rf", "->", "§", "*", "50%", "🚀", "$API_KEY", "to be or not to be", "привет", "नमस्ते"],
    ],
)
def test_text_that_is_present_is_found_on_its_line(search, query):
    store({"hit.md": f"# Title\n\nfirst c\n\nsee {query} here\n", "other.md": "plain c words\n"})
    best = search(query)[0]
    assert (best["path"], best["line"], best["snippet"]) == ("hit.md", 5, f"see {query} here")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我们决定使用数据库迁移", "数据库"),
        ("我们决定使用数据库迁移", "迁移"),
        ("我们决定使用数据库迁移", "库"),
        ("我们决定使用数据库迁移", "我们用什么数据库？"),
        ("使用Postgres数据库", "postgres"),
        ("データベースを移行する", "移行"),
        ("데이터베이스를 옮겼다", "데이터베이스"),
        ("ย้ายฐานข้อมูลแล้ว", "ฐานข้อมูล"),
        ("le café", "cafe"),
        ("le cafe", "CAFÉ"),
        ("le café", unicodedata.normalize("NFD", "café")),
        ("Hauptstrasse 5", "Hauptstraße"),
        ("Die Straße ist zu", "strasse"),
        ("στην Αθήνα", "ΑΘΗΝΑ"),
        ("ο δρόμος", "δρομοσ"),
        ("новая ёлка", "Елка"),
        ("Łódź og Tromsø", "lodz tromso"),
        ("İSTANBUL ılık", "istanbul ilik"),
        ("שָׁלוֹם", "שלום"),
        ("مُحَمَّد", "محمد"),
        ("the ﬁle ＡＢＣ", "file abc"),
        ("we bought it", "buy"),
        ("the kubernetes cluster", "kuberentes"),
        ("we migrated it", "migratoins"),
        ("новый сервер", "сервир"),
        ("shipped🥳today", "shipped"),
        ("set retry_limit", "retryLimit"),
        ("set retryLimit", "retry_limit"),
        ("set retryLimit", "retry limit"),
        ("set autoMemoryDirectory", "autoMemory"),
        ("the kubernetes cluster", "kuber"),
        ("we migrated it", "migrations"),
        ("Staging listens on port 5433.", "Which port does the staging database's server listen on?"),
    ],
)
def test_words_are_found_in_any_script_and_spelling(search, text, query):
    store({"hit.md": text, "other.md": "nothing of the kind"})
    assert [(hit["path"], hit["snippet"]) for hit in search(query)] == [("hit.md", text)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec=None) | st.sampled_from("\"'*^:() \0\x1f\udcff数")))
def test_any_text_is_a_valid_query_and_a_valid_note(search, text):
    store({"a.md": text})
    assert set(paths(search("--", text))) <= {"a.md"}


def test_titles_and_headings_outrank_body_text(search):
    filler = {f"{number}.md": "other words" for number in range(9)}
    store(
        {
            "body.md": "# One\nsome text\n## Two\nabout backups here\n",
            "heading.md": "# One\nsome text\n## Backups\nabout that here\n",
            "title.md": "# Backups\nsome text\n## Two\nabout that here\n",
            **filler,
        }
    )
    assert paths(search("backups")) == ["title.md", "heading.md", "body.md"]


def test_part_of_a_query_is_shown_only_for_want_of_the_whole_and_says_so(search):
    store({"both.md": "red and green", "one.md": "red"})
    assert [(hit["path"], hit["partial"]) for hit in search("green red")] == [("both.md", False)]
    assert [hit["partial"] for hit in search("blue red")] == [True, True]


def test_a_folded_word_is_shown_as_written_and_where_it_is(search):
    store({"a.md": "# Größe\n\nfirst\n\n" + "Maß " * 300 + "Straße " + "Maß " * 100})
    (hit,) = search("strasse")
    assert (hit["line"], hit["heading"]) == (5, "Größe")
    assert "Maß Straße Maß" in hit["snippet"]


def test_a_typo_is_only_a_last_resort_and_is_marked_partial(search):
    store({"a.md": "trial", "b.md": "trail", "c.md": "cart"})
    assert paths(search("trial")) == ["a.md"]
    assert [hit["partial"] for hit in search("triall")] == [True]
    assert search("cast") == []


def test_a_questions_snippet_is_round_the_paragraph_with_its_rarest_word(search):
    talk = "".join(f"Ann: We like trip number {number}.\n\n" for number in range(20))
    store({"a.md": f"{talk}Bo: And the kayak?\n\nAnn: It leaks.\n", "b.md": talk, "c.md": talk})
    assert "kayak? Ann: It leaks." in search("does Ann like the kayak trip")[0]["snippet"]


def test_filters_and_the_wiki(search):
    store(
        {
            "claude/memory/a.md": "---\r\nmetadata:\r\n  type: decision\r\n---\r\nfig\r\n",
            "codex/working-memory.md": "fig",
            "wiki/w.md": "fig",
        }
    )
    assert sorted(paths(search("fig"))) == ["claude/memory/a.md", "codex/working-memory.md"]
    assert len(search("fig", "--wiki")) == 3
    assert len(search("fig", "--limit=1")) == 1
    assert paths(search("fig", "--surface", "wiki")) == ["wiki/w.md"]
    assert paths(search("--lane", "Codex", "fig")) == ["codex/working-memory.md"]
    (hit,) = search("fig", "--type", "decision")
    assert (hit["line"], hit["surface"], hit["lane"]) == (5, "durable", "claude")


def test_a_match_deep_in_a_long_line_is_shown(search):
    store({"a.md": "word " * 5000 + "needle " + "word " * 5000})
    (hit,) = search("needle")
    assert "needle" in hit["snippet"]
    assert len(hit["snippet"]) < 300


def test_an_offline_tree_is_still_searched_with_a_warning(capsys):
    store({"a.md": "fig"}, online=False)
    assert main(["fig"]) == 0
    out, err = capsys.readouterr()
    assert "a.md:1" in out
    assert "may be stale" in err


def test_a_notes_control_codes_do_not_reach_the_terminal(capsys):
    store({"a\x1b[2J.md": "# T\x1b]0;x\x07\nfig \x1b[31m"})
    assert main(["fig"]) == 0
    out = capsys.readouterr().out
    assert "fig" in out
    assert "\x1b" not in out


def test_with_no_index_it_says_how_to_make_one(capsys):
    assert main(["fig"]) == 1
    assert "syncd run --once" in capsys.readouterr().err
    assert not os.path.exists(Home().path)


@pytest.mark.parametrize(
    "argv",
    [[], ["--json"], ["a", "--limit"], ["a", "--limit", "0"], ["a", "--surface", "x"], ["a", "--jsno"]],
)
def test_wrong_usage_exits_2(capsys, argv):
    assert main(argv) == 2
    assert "Usage" in capsys.readouterr().err


def test_a_search_loads_nothing_heavy_and_writes_nothing():
    store({"a.md": "fig"})
    before = os.stat(Home().index).st_mtime_ns, os.listdir(Home().path)
    code = "import sys; from cli.search import main; main(['fig']); print(*sys.modules)"
    # Without `site`, through which an installation can load modules of its own.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    words = subprocess.run(
        [sys.executable, "-S", "-c", code], env=environment, capture_output=True, text=True, check=True
    ).stdout.split()
    assert words[0] == "a.md:1"
    assert not {"typer", "argparse", "dataclasses", "rich", "tomllib", "pathlib"} & set(words)
    assert (os.stat(Home().index).st_mtime_ns, os.listdir(Home().path)) == before


def test_the_help_names_just_the_options_that_the_parser_takes():
    declared = inspect.signature(early.search).parameters.keys() - {"query"}
    assert {f"--{name}" for name in declared} == {*_SWITCHES, *_VALUED}
