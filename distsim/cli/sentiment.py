"""The options that say where the comments' sentiment comes from."""

from distsim.cli.reading import option

SENTIMENT_OPTIONS = {
    "sentiment": option(bool, "Use the comments' scores or text, which verdicts need.", panel="Sentiment"),
}
