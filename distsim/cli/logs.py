"""The options that say how a share log is read."""

from typing import Any

from distsim.cli.reading import READING_OPTIONS, option, pairs

_TABLE_OPTION = option(
    list[str], "A reading option for that table, such as sheet=2 or header=false.", metavar="KEY=VALUE"
)
LOG_OPTIONS = READING_OPTIONS | {
    "column": option(
        list[str],
        "Your name for a column: user_id=author, news_id=channel+message, stories.news_id=id.",
        metavar="ROLE=NAME",
    ),
    "valid_times": option(str, "Times outside these two count as undated.", metavar="DATE,DATE"),
    "since": option(str, "Leave out the rows before this.", metavar="DATE"),
    "until": option(str, "Leave out the rows from this on.", metavar="DATE"),
    "window_zone": option(str, "The zone of the windows and of your dates. Default: --time-zone, or UTC."),
    "keep_urls": option(bool, "Keep apart the spellings of one article's URL.", "--keep-urls"),
    "drop_missing": option(
        bool, "Leave out and count rows with missing values, instead of stopping.", "--drop-missing"
    ),
}
LABEL_OPTIONS = LOG_OPTIONS | {
    "label": option(
        list[str], "What a label means: fake, real, unlabelled or skip.", metavar="VALUE=MEANING"
    ),
    "stories_option": _TABLE_OPTION,
    "users_option": _TABLE_OPTION,
    "domains_option": _TABLE_OPTION,
    "drop_conflicts": option(bool, "Leave out and count stories with two labels.", "--drop-conflicts"),
}
_PAIRS = {
    "column": "user_id=author",
    "label": "false=fake",
    "stories_option": "sheet=2",
    "users_option": "sheet=2",
    "domains_option": "sheet=2",
}


def log_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The options as keywords of the command's function."""
    keywords = dict(options)
    for name in _PAIRS.keys() & options.keys():
        keywords[f"{name}s"] = pairs(keywords.pop(name), f"--{name.replace('_', '-')}", _PAIRS[name])
    return keywords
