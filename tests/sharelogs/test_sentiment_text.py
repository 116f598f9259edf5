"""Cleaning a text, telling its language, and scoring it as TextBlob does."""

import random

import polars as pl
import pytest
from textblob import TextBlob
from textblob._text import EMOTICONS
from textblob.en import sentiment

from distsim.sharelogs.sentiment.cleaning import written
from distsim.sharelogs.sentiment.language import is_english, is_in
from distsim.sharelogs.sentiment.lexicon import lexicon_scores

FACES = sorted(face for faces in EMOTICONS.values() for face in faces)
CLEANED = {
    "<p>not <b>good</b></p><p>at all</p>": "not good at all",
    "&lt;p&gt;it isn&#39;t bad &amp;amp; I &lt;3 it&lt;/p&gt;": "it is not bad & I <3 it",
    "a <b but c> d": "a <b but c> d",
    '<a class="mention">@<span>best</span></a> see <a href="x"><span>https://</span>bad.example</a>': "see",
    '<a href="x">#<span>FakeNews</span></a>': "Fake News",
    "<blockquote>a<blockquote>b</blockquote>c</blockquote>no<blockquote>d</blockquote>way": "no way",
    "&gt; great story\n\nNo, awful\n>> more\n&amp;#x200B;": "No, awful",
    ">:( and >!secret!<": ">:( and secret",
    "RT @x: wonderful\nnews": None,
    "awful RT @x: wonderful": "awful",
    "lies “@x: wonderful” again": "lies again",
    "ART @x is good": "ART is good",
    "假的//@某人:真的": "假的",
    "@great_one @a@social.example u/best /r/awesome me@happy.example fine": "fine",
    "[bad](https://x.example/a_(best)) ![great](y.png) www.good.example/best t.co/happy great.com": "bad",
    "Good.Bad and/or 3.5/10": "Good.Bad and/or 3.5/10",
    "# So\n- **very** _good_, *really* ~~bad~~ `ok`": "So very good, really bad ok",
    "f*cking sh*t in snake_case": "f*cking sh*t in snake_case",
    "#NotGood #fake_news #USAIsGreat #sad#bad": "Not Good fake news USAIs Great sad bad",
    "can't cannot won’t ain't DON'T dont wasn`t": "can not can not will not is not DO not do not was not",
    "I'm sure it’s John's, we've said they're": "I am sure it is John's, we have said they are",
    "𝗴𝗼𝗼𝗱 ｂａｄ": "good bad",
    "source: (https://x.example/a) (via: @x) :)": "source (via ) :)",
    "awww.so cute": "awww.so cute",
    "http://t.example/x是假的": "是假的",
    "[deleted]": None,
    " [removed] ": None,
    "@a, @b: https://t.example/x …": None,
    "": None,
    "😡": "😡",
}


def test_cleaning():
    texts = pl.Series(list(CLEANED))
    assert dict(zip(CLEANED, written(texts, True), strict=True)) == CLEANED
    assert [written(texts[row : row + 1], True)[0] for row in range(len(texts))] == list(CLEANED.values())
    assert written(pl.Series(["ce dont il parle"]))[0] == "ce dont il parle"


def test_emoticons_survive():
    texts = pl.Series([form.format(face) for face in FACES for form in ("{}", "well {0} then {0}")])
    assert written(texts).to_list() == texts.to_list()


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_textblobs_to_the_last_bit(seed):
    draw = random.Random(seed)
    kinds = [
        sorted(sentiment.keys()),
        ["not", "no", "Never", "very", "really", "GOOD", "bad", "a", "is", "the", "n't", "isn't", "'s"],
        ["Mr.", "U.S.", "e.g.", "é", "İ", "x", "D", "o", "8", "3", "s", "END-OF-SENTENCE", "(!)", "..."],
        list(".,;:!!?()[]'\"’“-*_<>=/\\^"),
        FACES,
    ]
    gaps = [" "] * 6 + ["", "", "", "\n\n", "\xa0"]

    def text():
        chosen = draw.choices(kinds, [3, 6, 1, 3, 1], k=draw.randrange(12))
        return "".join(draw.choice(kind) + draw.choice(gaps) for kind in chosen)

    texts = [text() for _ in range(3000)]
    assert lexicon_scores(pl.Series(texts))[:, :2].tolist() == [list(sentiment(one)) for one in texts]
    assert tuple(sentiment("not very good!")) == TextBlob("not very good!").sentiment


def test_english_is_told_from_other_languages():
    english = ["Excellent and wonderful report", "That is not good", "good", "lol fake", "awful", ":)"]
    english += ["sooo goood", "Zelensky is a hero", "ur so dum n ignorent, definately a looser tho " * 9]
    assert [text for text in english if not is_english(text)] == []
    foreign = ["war fast alles Gift", "bis bald", "Ein toller Bericht aus Bad Homburg", "du pain sale"]
    foreign += ["c'est horrible", "Excelente y maravilloso reportaje", "太好了 good", "это fake", "هذا كذب"]
    assert [text for text in foreign if is_english(text)] == []


def test_a_models_languages():
    texts = ["good", "Das ist eine widerliche Lüge", "Esto es una mentira asquerosa", "это ложь", "😡"]
    assert [is_in(["de", "en"], text) for text in texts] == [True, True, False, False, True]
    assert [is_in(["ru"], text) for text in texts] == [False, False, False, True, True]


def test_real_english_comments(shared_data):
    texts = pl.read_csv(shared_data / "shares" / "rumoureval2017_events.csv")["text"].drop_nulls()
    assert lexicon_scores(texts)[:, :2].tolist() == [list(sentiment(text)) for text in texts]
    cleaned = written(texts, True).drop_nulls()
    assert sum(map(is_english, cleaned)) > 0.995 * len(cleaned)
