"""One label and topic for each story, from all that the log and the tables beside it say of it."""

import polars as pl

from distsim.errors import InputError
from distsim.roughsets.spellings import folded_text
from distsim.sharelogs.reading.domains import claims_of
from distsim.sharelogs.reading.log import STORY_FACTS, LeftOut, Log
from distsim.sharelogs.reading.settings import LabelSettings, fold_labels

_BLANK = pl.DataFrame(schema=dict.fromkeys((*STORY_FACTS, "domain"), pl.String))


def label_stories(seen: pl.DataFrame, log: Log, settings: LabelSettings, left_out: LeftOut) -> pl.DataFrame:
    """`seen` has the log's own claims: news_id, with any label, topic and domain."""
    listed = [] if log.stories is None else [log.stories.join(seen, on="news_id", how="semi")]
    claims = _understood(
        pl.concat([seen, *listed, _BLANK], how="diagonal_relaxed"), log.names.get("label", ""), settings
    )
    if log.stories is not None and listed[0].is_empty():
        _report_no_match(seen, log.stories, log, is_fatal=not (claims["label"].count() or log.domains))
    for domains in log.domains:
        has_column = claims["domain"].count() > 0
        links = claims if has_column else claims.select("news_id", domain="news_id")
        inherited = pl.concat([claims_of(domains, links, settings, log.notes), _BLANK], how="diagonal")
        # A story's own label or topic wins over its domain's.
        own = {fact: claims.drop_nulls(fact)["news_id"].implode() for fact in STORY_FACTS}
        inherited = inherited.with_columns(
            pl.when(~pl.col("news_id").is_in(ids)).then(fact) for fact, ids in own.items()
        )
        source = domains.names.get("label", [""])[0]
        claims = pl.concat([claims, _understood(inherited, source, settings)], how="diagonal")
    stories = _agreed(claims, log, settings, left_out)
    if settings.drop_missing:
        left_out["stories", "no label"] += stories["label"].null_count()
        stories = stories.drop_nulls("label")
    left_out["stories", "label mapped to skip"] += len(stories.filter(label="skip"))
    return stories.filter(pl.col("label").ne_missing("skip")).select("news_id", *STORY_FACTS)


def _understood(claims: pl.DataFrame, column: str, settings: LabelSettings) -> pl.DataFrame:
    """Labels as fake, real, skip or null."""
    meanings = {"fake": "fake", "real": "real"} | dict.fromkeys(("unlabelled", "unlabeled"), "unlabelled")
    meanings |= settings.labels
    typed = claims["label"].drop_nulls().unique().sort()
    spellings = dict(zip(typed, fold_labels(typed), strict=True))
    if unknown := [value for value, folded in spellings.items() if folded not in meanings]:
        story = claims.filter(label=unknown[0])["news_id"].min()
        raise InputError(
            f"Column {column!r} holds {', '.join(map(repr, unknown[:5]))} (story {story!r} is "
            f"{unknown[0]!r}), but labels are fake and real. Say what each means, as in "
            f"--label {unknown[0] + '=fake'!r}, =real, =unlabelled or =skip."
        )
    meaning = {value: meanings[folded] for value, folded in spellings.items()}
    return claims.with_columns(
        pl.col("label").replace(meaning).replace("unlabelled", None), folded_text("topic")
    )


def _agreed(claims: pl.DataFrame, log: Log, settings: LabelSettings, left_out: LeftOut) -> pl.DataFrame:
    facts = pl.col(STORY_FACTS)
    stories = claims.group_by("news_id").agg(facts.min(), facts.max().name.prefix("other_")).sort("news_id")
    for fact in STORY_FACTS:
        differs = (pl.col(fact) != pl.col(f"other_{fact}")).fill_null(False)
        if len(torn := stories.filter(differs)) and not settings.drop_conflicts:
            story, one, other = torn.select("news_id", fact, f"other_{fact}").row(0)
            has_urls = log.is_spelt and not log.has_tags
            raise InputError(
                f"Column {log.names.get(fact, fact)!r} disagrees on {len(torn):,} of {len(stories):,} "
                f"stories: story {story!r} is both {one!r} and {other!r}. Correct it, or pass "
                "--drop-conflicts to leave such stories out."
                + " If its URLs were different stories, pass --keep-urls." * has_urls
                + " A row's label holds for each story that it names." * log.has_lists
            )
        left_out["stories", f"conflicting {fact}s"] += len(torn)
        stories = stories.filter(~differs)
    return stories


def _report_no_match(seen: pl.DataFrame, table: pl.DataFrame, log: Log, is_fatal: bool) -> None:
    problem = (
        f"No story of the log is in --stories: the log has ids such as {seen['news_id'].min()!r} in "
        f"{log.names['news_id']!r}, and the table {table['news_id'].min()!r} in "
        f"{log.columns['stories.news_id']!r}. Name the columns that match with --column log.news_id=NAME "
        "and --column stories.news_id=NAME, or give a list of sites as --domains."
    )
    if is_fatal:
        raise InputError(problem)
    log.notes.append(problem)
