"""Texts in any language as counts of hashed terms, so that nothing keeps the words themselves."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import murmurhash3_32

#: Among a million terms, one in two thousand then shares its hash with another.
N_HASHES = 2**31 - 2
_HASH_BITS = N_HASHES.bit_length()

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# Punctuation, symbols and emoji. Python's \w is no guide, since it leaves out Indic vowel signs.
_SIGNS = (
    r"!-/:-@\[-`{-~"
    "\xa1-\xbf\u060c\u061f\u0964\u2010-\u2bff\u3001-\u303f\U0001f000-\U0001faff"
)
# Each sign, and each character of an unspaced script, is a word by itself.
_WORD = re.compile(rf"[^\s{_SIGNS}{_UNSPACED}]+|\S")
_RUN = re.compile(rf"[^\s{_SIGNS}]+|\S")
_PHRASE = re.compile(rf"\S\s+\S|[{_UNSPACED}]{{2}}")
# The words of this many texts are in memory at once.
_BATCH = 10_000


def is_phrase(text: str) -> bool:
    """Tell whether a text has several words, and is not one name or code."""
    return _PHRASE.search(text) is not None


def hash_levels(levels: Sequence[str]) -> Any:
    """Return one hash for each whole string."""
    return _columns([murmurhash3_32(level.encode(errors="replace")) for level in levels])


def count_terms(texts: Sequence[str]) -> list[Any]:
    """Count the words of each text, and its pairs of neighbouring words.

    Returns
    -------
    words, pairs : csr_array of shape (n_texts, N_HASHES)
    """
    batches = []
    for start in range(0, len(texts), _BATCH):
        words = [_WORD.findall(_fold(text)) for text in texts[start : start + _BATCH]]
        # The start and the end pair with the first and the last word, which often say the most.
        pairs = (map(" ".join, pairwise(["", *each, ""])) for each in words)
        batches.append([_hash(words), _hash(pairs)])
    return [sparse.vstack(each, format="csr") for each in zip(*batches, strict=True)]


def count_pieces(texts: Sequence[str]) -> Any:
    """Count runs of four characters, which other forms and spellings of a word share.

    In an unspaced script they stand in for the words. They are found once for each distinct word,
    which is many times quicker than once for each text.

    Returns
    -------
    csr_array of shape (n_texts, N_HASHES)
    """
    if not any(map(str.strip, texts)):
        return _hash([] for _ in texts)
    number: defaultdict[str, int] = defaultdict(count().__next__)
    runs = _count([number[run] for run in _RUN.findall(_fold(text))] for text in texts)
    of_texts = sparse.csr_array((runs.data, runs.indices, runs.indptr), (len(texts), len(number)))
    pieces = _hash(map(_pieces, number))
    used = np.unique(pieces.indices)
    product = of_texts @ keep_terms(pieces, used)
    entries = product.data, used[product.indices], product.indptr
    return sparse.csr_array(entries, (len(texts), N_HASHES))


def commonest(hashes: Any, counts: Any, limit: int) -> Any:
    """Return the hashes with the greatest counts, sorted."""
    return np.sort(hashes[np.argsort(-counts, kind="stable")[:limit]])


def keep_terms(counts: Any, hashes: Any) -> Any:
    """Return the columns of some sorted hashes. Indexing would take memory for every hash."""
    position = _search(hashes, counts.indices)
    is_kept = position < len(hashes)
    is_kept[is_kept] = hashes[position[is_kept]] == counts.indices[is_kept]
    starts = np.append(0, np.cumsum(is_kept))[counts.indptr].astype(np.int32)
    entries = counts.data[is_kept], position[is_kept], starts
    return sparse.csr_array(entries, (counts.shape[0], len(hashes)))


def _search(hashes: Any, wanted: Any) -> Any:
    """Return `np.searchsorted(hashes, wanted)`, several times as fast.

    Hashes are spread evenly, so their leading bits give the position to within a step or two.
    """
    if len(wanted) < len(hashes):  # too few to pay for the table
        return np.searchsorted(hashes, wanted).astype(np.int32)
    shift = max(_HASH_BITS - (4 * len(hashes)).bit_length(), 0)
    sizes = np.bincount(hashes >> shift, minlength=1 << (_HASH_BITS - shift))
    position = (sizes.cumsum() - sizes).astype(np.int32)[wanted >> shift]
    padded = np.append(hashes, np.int64(N_HASHES))
    behind = np.flatnonzero(padded[position] < wanted)
    while len(behind):
        position[behind] += 1
        behind = behind[padded[position[behind]] < wanted[behind]]
    return position


def _fold(text: str) -> str:
    """Write letters that read alike in one way, in lower case."""
    text = text.encode(errors="replace").decode()  # half an emoji, cut off, cannot be hashed
    return unicodedata.normalize("NFKC", text).casefold()


def _pieces(word: str) -> list[str]:
    """Cut a word, with a space at each end, into every run of four characters."""
    padded = f" {word} "
    return [padded[k : k + 4] for k in range(max(len(padded) - 3, 1))]


def _hash(rows: Iterable[Iterable[str]]) -> Any:
    """Count each row's terms by their hashes, as FeatureHasher does more slowly."""
    return _count(map(murmurhash3_32, terms) for terms in rows)


def _count(rows: Iterable[Iterable[int]]) -> Any:
    """Count the numbers in each row, into an array of shape (n_rows, N_HASHES)."""
    numbers, starts = array("q"), [0]
    for row in rows:
        numbers.extend(row)
        starts.append(len(numbers))
    entries = np.ones(len(numbers), np.float32), _columns(numbers), np.array(starts, np.int32)
    counts = sparse.csr_array(entries, (len(starts) - 1, N_HASHES))
    counts.sum_duplicates()
    return counts


def _columns(hashes: Sequence[int]) -> Any:
    return (np.abs(np.asarray(hashes, dtype=np.int64)) % N_HASHES).astype(np.int32)
