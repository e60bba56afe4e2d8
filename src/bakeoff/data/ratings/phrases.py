"""Mines prompt templates: the phrases that a corpus most often puts around the items' names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bakeoff.console import progress
from bakeoff.data.corpus.documents import Reader
from bakeoff.data.corpus.options import CorpusOptions
from bakeoff.data.corpus.sources import find_sources

TOKEN = re.compile(r"\w+(?:['’-]\w+)*|[^\w\s\"“”*_]|\n")
# In a sentence's tokens, this stands for one name or a list of them.
NAMES = ""
JOINS = (",", "and", "or", "&")
MOST_BEFORE, MOST_BETWEEN = 4, 6
# A phrase gives way to a longer one that accounts for this share of it.
SAME_PHRASE = 0.8


def mine_templates(path: str, names: Sequence[str], most: int) -> dict[str, int]:
    """The commonest, with their counts. Each was seen at least twice."""
    options = CorpusOptions(path)
    sources = [source for part in find_sources(options)[0].values() for source in part]
    reader = Reader(options, len(sources))
    texts = (text for source in sources for text in reader.documents(source))
    return commonest(count_phrases(progress("reading the corpus", texts), names), most)


def count_phrases(texts: Iterable[str], names: Sequence[str]) -> Counter[tuple[str, str]]:
    """Of the words before a list of names, and those between it and the next list, if any."""
    known = {tuple(TOKEN.findall(name)) for name in names} - {()}
    lengths = defaultdict(set)
    for name in known:
        lengths[name[0]].add(len(name))
    counts: Counter[tuple[str, str]] = Counter()
    for text in texts:
        for words in _sentences(TOKEN.findall(text), known, lengths):
            marks = [i for i, word in enumerate(words) if word == NAMES]
            for earlier, at, later in zip([-1, *marks], marks, [*marks[1:], 0], strict=False):
                before, between = words[earlier + 1 : at][-MOST_BEFORE:], words[at + 1 : later]
                if earlier >= 0 and at - earlier - 1 <= MOST_BETWEEN:
                    continue  # counted with the list before it
                middle = _joined(between) if len(between) <= MOST_BETWEEN else ""
                starts = range(max(len(before) - 1, 1)) if before else ()
                counts.update((_joined(before[start:]).lstrip(", "), middle) for start in starts)
    return counts


def commonest(counts: Counter[tuple[str, str]], most: int) -> dict[str, int]:
    def extends(longer: tuple[str, str], phrase: tuple[str, str]) -> bool:
        return longer[1] == phrase[1] and longer[0].endswith(f" {phrase[0]}")

    common = {phrase: count for phrase, count in counts.most_common(200) if count > 1}
    whole = {
        phrase: count
        for phrase, count in common.items()
        if not any(extends(p, phrase) and n >= SAME_PHRASE * count for p, n in common.items())
    }
    templates: Counter[str] = Counter()
    for (before, between), count in whole.items():
        middle = between if between.startswith(",") else f" {between}" if between else ","
        template = f"{before} {{history}}{middle} {{item}}".strip()
        templates[template[0].upper() + template[1:]] += count
    return dict(templates.most_common(most))


def _sentences(
    tokens: list[str], known: set[tuple[str, ...]], lengths: dict[str, set[int]]
) -> Iterator[list[str]]:
    words: list[str] = []
    at = 0
    while at < len(tokens):
        token = tokens[at]
        size = max(
            (n for n in lengths.get(token, ()) if tuple(tokens[at : at + n]) in known), default=0
        )
        # "It" or "Up" at the start of a sentence is most often just a word.
        if size > 1 or (size and words):
            joins = next((i for i, word in enumerate(reversed(words)) if word not in JOINS), 0)
            if words[-joins - 1 : len(words) - joins] == [NAMES]:
                del words[len(words) - joins :]
            else:
                words.append(NAMES)
        elif token[0].isalnum() or token in (",", ":", "&"):
            words.append(token if token == "I" or token.startswith("I'") else token.lower())
        else:
            yield words
            words = []
        at += size or 1
    yield words


def _joined(words: Sequence[str]) -> str:
    return re.sub(r" ([,:])", r"\1", " ".join(words))
