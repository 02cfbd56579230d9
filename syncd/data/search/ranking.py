"""The paragraphs of the best passages, in the order in which they may answer a question."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from syncd.data.search.coverage import Question
from syncd.data.search.paragraphs import paragraphs
from syncd.data.search.reader import Passage
from syncd.data.search.starters import is_starter
from syncd.data.surfaces.frontmatter import frontmatter

# What a term counts for where the paragraph itself lacks it: in its title or heading, and so many paragraphs away.
_ABOVE = 0.8
_NEARBY = {-1: 0.5, 1: 0.4, -2: 0.3, 2: 0.3}
_ASKED = 0.8  # In a question just before it.
# And in its label, which says what it is about or who speaks: `Port: 5433`.
_LABEL, _LONGEST_LABEL = 1.4, 40
_PASSAGE = 0.4  # What the best passage's BM25 adds, beside 1 for all the terms.
_AMONG_THESE = 2.0  # A term's rarity among these paragraphs, beside its rarity in the whole memory.
_BESIDE = 0.7  # What a neighbour's terms count for as support.
# In characters. A longer paragraph, such as a table or a log, is taken in pieces.
_LONGEST, _PIECE = 1200, 500


class Paragraph(NamedTuple):
    passage: Passage
    number: int  # Within the passage.
    start: int  # Characters into the passage.
    end: int
    score: float = 0.0
    coverage: float = 0.0  # The share of the question that it holds, with its title and headings.
    support: float = 0.0  # The same, with its neighbours.

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]


def ranked(question: Question, passages: list[Passage]) -> list[Paragraph]:
    """Best first."""
    found = [paragraph for passage in passages for paragraph in paragraphs_of(passage)]
    texts = [paragraph.text for paragraph in found]
    labels = [text[: max(text.find(": ", 0, _LONGEST_LABEL), 0)] for text in texts]
    held = question.held([*texts, *labels, *map(_context, passages)])
    own, labelled = held[: len(found)], held[len(found) : 2 * len(found)]
    contexts = {
        passage[:2]: _above(question, passage, terms)
        for passage, terms in zip(passages, held[2 * len(found) :], strict=True)
    }
    above = [contexts[paragraph.passage[:2]] for paragraph in found]
    weights = _weights(question, [terms.union(context) for terms, context in zip(own, above, strict=True)])
    best_passage = max((passage.score for passage in passages), default=0.0) or 1.0
    scored = []
    for at, paragraph in enumerate(found):
        covered = own[at].union(above[at])
        worth, beside = _with_neighbours(above[at], found, own, at)
        if worth or covered:
            worth |= {term: _LABEL if term in labelled[at] else 1.0 for term in own[at]}
            score = sum(weights[term] * value for term, value in worth.items())
            score += _PASSAGE * paragraph.passage.score / best_passage
            coverage = question.share(covered)
            support = coverage + _BESIDE * question.share(beside - covered)
            if question.words and question.words.keys().isdisjoint(covered | beside):
                support = 0.0  # To be of the right day is not enough.
            scored.append(Paragraph(*paragraph[:4], score, coverage, support))
    return sorted(scored, key=lambda paragraph: -round(paragraph.score, 9))


def _context(passage: Passage) -> str:
    fields = frontmatter(passage.text)[0] if passage.line == 1 else {}
    return "\n".join([passage.names, passage.heading, *fields.values()])


def _with_neighbours(
    above: dict[str, float], found: list[Paragraph], own: list[set[str]], at: int
) -> tuple[dict[str, float], set[str]]:
    """What each term above or near paragraph `at` counts for, and the terms of the paragraphs right beside it."""
    worth, beside = dict(above), set[str]()
    # Each line of an index is about another note.
    for step, value in _NEARBY.items() if found[at].passage.surface != "index" else ():
        near = at + step
        if 0 <= near < len(found) and own[near] and found[near].passage is found[at].passage:
            value = _ASKED if step == -1 and "?" in found[near].text else value
            worth |= {term: max(value, worth.get(term, 0.0)) for term in own[near]}
            if abs(step) == 1:
                beside |= own[near]
    return worth, beside


def _above(question: Question, passage: Passage, terms: set[str]) -> dict[str, float]:
    worth = dict.fromkeys(terms, _ABOVE)
    for term, period in question.periods.items():
        if closeness := period.closeness(passage.day):
            worth[term] = closeness
    return worth


def _weights(question: Question, held: list[set[str]]) -> dict[str, float]:
    """They add up to 1."""
    counts = Counter(term for terms in held for term in terms)
    weights = {
        term: rarity + _AMONG_THESE * math.log((len(held) + 1) / (counts[term] + 0.5))
        for term, rarity in question.rarity.items()
    }
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def paragraphs_of(passage: Passage) -> list[Paragraph]:
    text = passage.text
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    body = text.count("\n", 0, frontmatter(text)[1]) if passage.line == 1 else 0
    spans = [(starts[first], starts[stop] - 1) for first, stop in paragraphs(lines, body)]
    # A note may be no more than its title, or its properties.
    spans = spans or [(0, len(text.rstrip()))] * (
        passage.line == 1 and passage.surface not in ("startup", "index")
    )
    pieces = [piece for start, end in spans for piece in _pieces(text, start, end)]
    return [
        Paragraph(passage, number, start, end)
        for number, (start, end) in enumerate(pieces)
        if not is_starter(text[start:end])
    ]


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    longest = _LONGEST
    while end - start > longest:
        cuts = (
            text.rfind(mark, start + _PIECE // 4, start + _PIECE) + len(mark)
            for mark in ("\n", ". ", "。", " ")
        )
        cut = next((cut for cut in cuts if cut > start + _PIECE // 4), start + _PIECE)
        yield start, cut - text[cut - 1].isspace()
        start, longest = cut, _PIECE
    yield start, end
