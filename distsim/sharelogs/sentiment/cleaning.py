"""What a person wrote, out of a comment as a platform exports it."""

import html

import polars as pl

Rules = list[tuple[str, str]]
"""Patterns with their replacements, in order."""

_EDGE = r"(?-u:\b)"  # a Unicode word boundary makes the search of any text beyond ASCII many times slower
_ATTRIBUTES = r"(?:\s[^<>]*=[^<>]*)?\s*/?>"  # the = spares "a <b but c> d"
_OPEN, _CLOSE, _GONE = "\x02", "\x03", "\x04"
_MOST_HASHTAG_WORDS = 12
_DOMAIN = r"(?:[a-zA-Z0-9-]+\.)+"

_CHARACTERS: Rules = [
    (r"[\x00-\x08\x0e-\x1f\xad\u200b\u200e\u200f\u2060\ufeff]", ""),
    (r"[’‘ʼ´]", "'"),
    (r"\r\n?", "\n"),
]
_HTML: Rules = [
    (r"(?is)<!--.*?-->|<(?:script|style)[\s>].*?</(?:script|style)>", " "),
    (rf"(?i)<blockquote{_ATTRIBUTES}|\[quote(?:=[^\]]*)?\]", _OPEN),
    (r"(?i)</blockquote>|\[/quote\]", _CLOSE),
    *[(f"{_OPEN}[^{_OPEN}{_CLOSE}]*{_CLOSE}", "\n")] * 3,  # from the innermost out
    (f"(?s){_OPEN}.*{_CLOSE}|{_OPEN}.*|{_CLOSE}", "\n"),
    (rf"(?i)</?(?:p|br|hr|div|li|[uo]l|h[1-6]|t[dhr]|table|pre|img){_ATTRIBUTES}", "\n"),
    # Without a space, since Mastodon cuts mentions, hashtags and links into spans.
    (rf"</?[a-zA-Z][a-zA-Z0-9-]*{_ATTRIBUTES}", ""),
]
_QUOTES: Rules = [
    (r"(?m)^[ \t]*>(?:[^:;.!_<\n].*|\.\..*)?$", ""),  # but not >:( or >.> or a >!spoiler!<
    (rf"(?s){_EDGE}(?:[RM]T:? ?@\w|[Rr]t @\w+:).*|//\s?@[\w-]+:.*", " "),
    (r'["“]@\w+:[^"”]*["”]?', " "),
    (r"(?i)\[(?:deleted|removed)(?: by \w+)?\]|\[ removed by \w+ \]|^\s*(?:转发微博|轉發微博)\s*$", " "),
]
_TARGET = r"\((?:[^()\s]|\([^()\s]*\))+(?: \"[^\"]*\")?\)"
_PATH = r'(?:[^\s<>"()\p{Han}\u3000-\u30ff]|\([^\s()]*\))*'
_LINKS: Rules = [
    (rf"!\[[^\]]*\]{_TARGET}", _GONE),
    (rf"\[([^\]]*)\]{_TARGET}", "${1}"),
    (rf"(?i)<?https?:{_PATH}>?|{_EDGE}www\.\w{_PATH}|https?\.\.\.", _GONE),
    (rf"@?[a-zA-Z0-9_.+-]+@{_DOMAIN}[a-zA-Z]+", _GONE),
    (rf"{_DOMAIN}(?:[a-z]{{2,4}}/{_PATH}|(?:com|org|net|gov|edu|info|co\.uk){_EDGE})", _GONE),
    (rf"<[@#][!&]?\w+>|(?-u:\B)@\w+(?:[.-]\w+)*(?::\s)?|(?:(?-u:\B)/|{_EDGE})[ur]/[\w-]+", _GONE),
    # What is left of "(via: @name)" must not become a smile.
    (rf"\([\s,]*{_GONE}[\s,{_GONE}]*\)", _GONE),
    (rf"(\w)[:;=]\s*{_GONE}", "${1} "),
    (_GONE, " "),
]
_MARKDOWN: Rules = [
    (r"\\([*_#~`>\[\]])", "${1}"),
    (r"(?m)^[ \t]*(?:#{1,6}|[-*+])[ \t]+|^[ \t]*[-*_=]{3,}[ \t]*$|>!|!<", " "),
    (r"([a-zA-Z])`([a-z]{1,2})(?-u:\b)", "${1}'${2}"),
    (r"~~|`+|\*\*+", ""),
    (r"(?-u:\B)\*([^*\s)-](?:[^*\n]*[^*\s])?)\*", "${1}"),
    (rf"{_EDGE}_{{1,3}}([^_\s](?:[^_\n]*[^_\s])?)_{{1,3}}{_EDGE}", "${1}"),
    (r"\^+(\w)", "${1}"),
]
# Each parts one more word from a hashtag.
_HASHTAG_JOINTS: Rules = [
    (r"(#\p{Lu}*[\p{Ll}\d]+)(\p{Lu})", "${1} #${2}"),
    (r"(#\p{Lu}+)(\p{Lu}\p{Ll}{2})", "${1} #${2}"),
    (r"(#[^\W_]+)_+(\w)", "${1} #${2}"),
]
_HASHES: Rules = [(r"#+(\w)", " ${1}"), (r"(\w)#", "${1} ")]

_SUBJECT = "i|you|he|she|it|we|they|that|there|here|this|what|who|where|how"
_AUXILIARY = "is|are|was|were|does|did|has|have|had|could|would|should|must|need|might"
_CONTRACTIONS: Rules = [
    (rf"(?i){_EDGE}(can)(?:'?t|not){_EDGE}", "${1} not"),
    *(
        (rf"(?i){_EDGE}{stem}n'?t{_EDGE}", f"{verb} not")
        for stem, verb in (("wo", "will"), ("sha", "shall"), ("ai", "is"))
    ),
    (rf"(?i)n't{_EDGE}", " not"),
    (rf"(?i){_EDGE}({_AUXILIARY})nt{_EDGE}", "${1} not"),
    *(
        (rf"(?i){_EDGE}({_SUBJECT})'{ending}{_EDGE}", f"${{1}} {verb}")
        for ending, verb in (("s", "is"), ("re", "are"), ("m", "am"), ("ll", "will"), ("d", "would"))
    ),
    (rf"(?i)'ve{_EDGE}", " have"),
]
_ONLY_IN_ENGLISH: Rules = [(rf"(?i){_EDGE}(do)nt{_EDGE}", "${1} not")]  # "dont" is also French

_HAS_CONTENT = r"[\p{L}\p{N}\p{Extended_Pictographic}]|[:;=*][-'^]*[()\[\]{}/\\<>]|:-\.|>\.>"


def written(texts: pl.Series, is_english: bool = False) -> pl.Series:
    """Each text without markup, quotes, mentions, links and contractions. Null if nothing is left."""
    texts = _decoded(_decoded(texts))  # Reddit and others escape twice
    texts = _where(texts, r"[^ -~\n]", _CHARACTERS).str.normalize("NFKC")
    texts = _where(texts, r"<[a-zA-Z/!]|\[/?[qQ]", _HTML)
    texts = _where(texts, r"[>@\[转轉]", _QUOTES)
    texts = _where(texts, r"[@/<]|\]\(|\.[a-zA-Z]|(?i:http)", _LINKS)
    texts = _where(texts, r"[*_`~^\\]|# |>!|(?m:^[ \t]*[-+=])", _MARKDOWN)
    for _ in range(_MOST_HASHTAG_WORDS):
        whole, texts = texts, _where(texts, "#", _HASHTAG_JOINTS)
        if texts.equals(whole):
            break
    texts = _where(texts, "#", _HASHES)
    texts = _where(texts, rf"(?i)'|nt{_EDGE}|cannot", _CONTRACTIONS + _ONLY_IN_ENGLISH * is_english)
    texts = _where(texts, r"\s\s|[^\S ]", [(r"\s\s+|[^\S ]", " ")]).str.strip_chars()
    return texts.set(~texts.str.contains(_HAS_CONTENT), None)


def _where(texts: pl.Series, sign: str, rules: Rules) -> pl.Series:
    """Apply rules to the texts that show a sign of needing them, which most do not."""
    rows = texts.str.contains(sign).arg_true()
    if rows.is_empty():
        return texts
    some = texts.gather(rows)
    for pattern, replacement in rules:
        some = some.str.replace_all(pattern, replacement)
    return texts.clone().scatter(rows, some)


def _decoded(texts: pl.Series) -> pl.Series:
    found = texts.str.extract_all(r"&#?[a-zA-Z0-9]{1,10};").explode().drop_nulls().unique().to_list()
    return texts.str.replace_many(found, [html.unescape(entity) for entity in found]) if found else texts
