"""Records of format 1, for the commands that read tables. `simulation/` has those of scenarios."""

from distsim.jobs.record import JobRecord
from distsim.tables.reader import Reader

_READING_KEYS = (
    *Reader.model_fields,
    "nominal",
    "numeric",
    "columns",
    "valid_times",
    "stories_options",
    "users_options",
    "keep_urls",
    "window_zone",
)


def migrate_reading(stored: JobRecord, asked: JobRecord) -> str:
    """Format 1 does not say how its tables were read, so any reading counts that gives the stored result."""
    stored.settings |= {key: asked.settings[key] for key in _READING_KEYS if key in asked.settings}
    return (
        "an earlier version guessed how to read tables (for its guesses, try --placeholders '', --nominal, "
        "--valid-times, --time-format, --quoting or --totals)"
    )
