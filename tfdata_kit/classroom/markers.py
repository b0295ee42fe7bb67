"""The one reader of the markers that set solutions, hidden tests and mark schemes apart."""

import re
import unicodedata
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Literal

from nbformat import NotebookNode

from ..course.notebooks import tags_of
from ..errors import KitError

Kind = Literal["public", "solution", "hidden"]

# nbgrader looks for these words anywhere in a line.
_NBGRADER = re.compile(r"(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)")
# A comment that starts with them may also differ in letter case and spacing.
_RELAXED = re.compile(
    r"\s*(?:#+|<!--|=+)\s*(BEGIN|END)[\s_]+(SOLUTION|HIDDEN[\s_]+TESTS?|MARK SCHEME)\b", re.I
)
_SUBJECT_BY_INITIAL = {"S": "SOLUTION", "H": "HIDDEN TESTS", "M": "MARK SCHEME"}

# A line looks like a marker if it has one of these edges next to one of these secrets.
_EDGES = {"begin", "begins", "start", "starts", "end", "ends", "edn", "stop"}
_SECRETS = ["solution", "soln", "hidden", "answer", "marking", "markscheme"]
_ALONE = re.compile(r"SOLUTIONS?( NO PROMPT)?|HIDDEN( TESTS?)?|MARK SCHEME")  # otter's, mostly
_OPENING = re.compile(r"\bbegin\s+(solution|hidden\s+test|mark\s+scheme)", re.I)
_SET_APART = re.compile(r"(?:<!--|\*\*|\[)(.*?)(?:-->|\*\*|\])")
# How otter and Colab begin a line of prose, or of code, that students are not to see.
_OTHERS_PROSE = re.compile(r"[\s>]*(\*\*|__|<strong>|<b>)\s*solution\s*:?\s*(\*\*|__|</|:)", re.I)
_OTHERS_CODE = re.compile(
    r"\s*#+\s*((ignore|solution|hidden( test)?)[\s#:]*$|@title\b.*\b(solution|answer)s?\b)", re.I
)
# Tags that keep a whole cell from students, and the words of others that may be meant to.
_SOLUTION_TAG = re.compile(r"solutions?", re.I)
_REMOVAL_TAG = re.compile(r"remove[-_ ]?cell", re.I)
_DOUBTFUL_TAG = re.compile(r"solution|answer|hidden|private|instructor|remove.?input", re.I)
_MOST_WORDS = 4  # of a line that is a marker and no sentence


@dataclass(frozen=True)
class Line:
    """A line of a cell. A marker's own line belongs to the region that it opens or closes."""

    number: int
    text: str
    kind: Kind
    is_marker: bool = False


def _marker(text: str, place: str) -> tuple[bool, str] | None:
    """Whether this line opens a region, and of what; or None if it is no marker."""
    if max(len(_NBGRADER.findall(text)), len(_RELAXED.findall(text))) > 1:
        raise KitError(f"{place} has two markers: {text.strip()!r}. Give each a line of its own.")
    match = _RELAXED.match(text) or _NBGRADER.search(text)
    if not match:
        return None
    edge, subject = map(str.upper, match.groups())
    return edge == "BEGIN", _SUBJECT_BY_INITIAL[subject[0]]


def _kind(subjects: set[str]) -> Kind:
    """The kind of a line that lies in regions of these subjects."""
    if not subjects:
        return "public"
    return "solution" if subjects == {"SOLUTION"} else "hidden"


def read_lines(cell: NotebookNode, where: str) -> list[Line]:
    """Every line of a cell with its kind. A marker without its partner is refused."""
    lines: list[Line] = []
    # Where each open region began. Those of different subjects may nest, as in nbgrader.
    opened: dict[str, str] = {}
    has_solution = False
    for number, text in enumerate(re.split(r"\r\n|\r|\n", cell.source), 1):
        place = f"{where}, line {number}"
        marker = _marker(text, place)
        inside = set(opened)
        if marker:
            begins, subject = marker
            if begins == (subject in opened):
                raise KitError(
                    f"{place}: {text.strip()!r} has no partner. Pair each BEGIN {subject} with "
                    f"an END {subject}, spelt just so."
                )
            if begins:
                opened[subject] = place
            else:
                del opened[subject]
            inside.add(subject)
        has_solution |= "SOLUTION" in inside
        lines.append(Line(number, text, _kind(inside), is_marker=marker is not None))
    if opened:
        subject, place = opened.popitem()
        raise KitError(f"{place}: BEGIN {subject} has no END {subject}. Close it in the same cell.")
    whole = _kind_of_whole(cell, has_solution)
    return [replace(x, kind=whole) if whole == "hidden" or x.kind == "public" else x for x in lines]


def _kind_of_whole(cell: NotebookNode, has_solution: bool) -> Kind:
    """What a cell's metadata makes of its lines outside the markers."""
    if any(map(_REMOVAL_TAG.fullmatch, tags_of(cell))):
        return "hidden"
    is_answer = cell.get("metadata", {}).get("nbgrader", {}).get("solution")
    is_tagged = any(map(_SOLUTION_TAG.fullmatch, tags_of(cell)))
    return "solution" if (is_answer or is_tagged) and not has_solution else "public"


def refuse_doubtful_tags(cell: NotebookNode, lines: list[Line], where: str) -> None:
    """Stop if a tag says that a cell is secret, and yet some of it would go out."""
    for tag in filter(_DOUBTFUL_TAG.search, tags_of(cell)):
        if any(line.kind == "public" for line in lines):
            raise KitError(
                f"{where} is tagged {tag!r}, but students would see some of it. Remove the tag "
                "if they may. If not, tag it solution or remove-cell, and put no marker in it."
            )


def _words(text: str) -> list[str]:
    """The words that count, with BEGINSOLUTION as two and MARK SCHEME as one."""
    text = unicodedata.normalize("NFKC", text)
    text = re.sub(r"(?i)\b(begin|end)(?=sol|hid|mark)", r"\1 ", text)
    text = re.sub(r"(?i)\b(mark)[\W_]+(?=sch)", r"\1", text)
    return [word for word in re.findall(r"[^\W\d_]+", text) if word.lower() not in ("of", "the")]


def _resembles(word: str, known: list[str]) -> bool:
    word = word.lower()
    same_initial = [candidate for candidate in known if candidate[0] == word[0]]
    return bool(get_close_matches(word, same_initial, cutoff=0.8))


def _is_edge(word: str) -> bool:
    return word.lower() in _EDGES or _resembles(word, ["begin"])


def looks_like_marker(text: str, is_code: bool) -> bool:
    """Whether a line that is no marker may have been meant for one."""
    if _OPENING.search(text) or (_OTHERS_CODE if is_code else _OTHERS_PROSE).match(text):
        return True
    if is_code:
        code, _, comment = text.partition("#")
        is_only_words = not re.search(r"[=(_,:.\[]", code)  # as in a docstring
        return _is_suspect(comment) or (is_only_words and _is_suspect(code))
    # Emphasis, a comment or brackets may set a marker apart within a line of prose.
    return any(map(_is_suspect, [text, *_SET_APART.findall(text)]))


def _is_suspect(remark: str) -> bool:
    words = _words(remark)
    is_short = 2 <= len(words) <= _MOST_WORDS
    if _ALONE.fullmatch(remark.strip("#*=-<>: \t")) or (is_short and words[0] in ("BEGIN", "END")):
        return True
    for pair in pairwise(words):
        for edge, secret in pair, pair[::-1]:
            is_shouted = edge.isupper() and secret.isupper()
            if (is_short or is_shouted) and _is_edge(edge) and _resembles(secret, _SECRETS):
                return True
    return False


def refuse_lookalikes(lines: list[Line], is_code: bool, where: str) -> None:
    """Stop at a public line that looks like a marker: an answer may stand behind it."""
    for line in lines:
        if line.kind == "public" and looks_like_marker(line.text, is_code):
            raise KitError(
                f"{where}, line {line.number}: {line.text.strip()!r} looks like a marker, but is "
                "none. Write BEGIN or END and then SOLUTION, HIDDEN TESTS or MARK SCHEME, or "
                "reword the line if students may read what it marks."
            )


def has_secrets(path: Path) -> bool:
    """Whether a file has a marker, even a misspelt one. It need not be a sound notebook."""
    text = path.read_text(encoding="utf-8", errors="replace")
    if _NBGRADER.search(text) or re.search(
        r'(?i)"solution": *true|"tags": *\[[^]]*"(solution|remove.?cell)', text
    ):
        return True
    openings = re.findall(r"(?i)(?:#|<!--|=)\s*begin[\s_]+[\w ]{0,30}", text)
    return any(_is_suspect(opening) for opening in openings)
