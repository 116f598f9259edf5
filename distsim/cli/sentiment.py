"""The options that say where the comments' sentiment comes from."""

from functools import partial

from distsim.cli.reading import option

_option = partial(option, panel="Sentiment")

SENTIMENT_OPTIONS = {
    "sentiment": _option(bool, "Use the comments' scores or text, which verdicts need."),
    "scorer": _option(
        str,
        "What scores the text: textblob (English), multilingual, or a Hugging Face model's name or folder.",
        metavar="NAME",
    ),
    "language": _option(str, "The language of all the text, such as en. Default: detect it.", metavar="CODE"),
    "polarity_scale": _option(
        str, "Your most negative and most positive polarity. Default: -1,1.", metavar="A,B"
    ),
    "subjectivity_scale": _option(str, "Your least and most subjective score. Default: 0,1.", metavar="A,B"),
    "missing_scores": _option(str, "Codes that stand for no score, such as -99.", metavar="A,B"),
}
