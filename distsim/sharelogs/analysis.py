"""The steps of `disorder`, in order. The log is read two to five times, however many windows there are."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.jobs.result import Tables
from distsim.progress import moment
from distsim.roughsets.model import Model
from distsim.sharelogs.evolution import follow_groups
from distsim.sharelogs.histories import Histories
from distsim.sharelogs.instants import given_instants, regular_instants, windows
from distsim.sharelogs.milestones import find_milestones
from distsim.sharelogs.profiles import Profiles, read_profiles
from distsim.sharelogs.reading.log import Log, open_log
from distsim.sharelogs.reading.roles import Roles
from distsim.sharelogs.reading.survey import LeftOut, take_survey
from distsim.sharelogs.sentiment.columns import SCORES, sentiment_columns
from distsim.sharelogs.sentiment.comments import mean_scores, sum_comments
from distsim.sharelogs.settings import DisorderSettings
from distsim.sharelogs.shares import collect_shares, filter_shares, first_periods
from distsim.sharelogs.unchecked import rank_unchecked
from distsim.sharelogs.verdicts import decide, finding


class Analysis:
    """Making one checks all that needs no pass over the data."""

    def __init__(
        self,
        events: Any,
        stories: Any,
        users: Any,
        domains: Any,
        settings: DisorderSettings,
        address: str | None,
    ) -> None:
        self.settings, self.address = settings, address
        self.models = {name: Model.from_text(name) for name in settings.models}
        self.at = given_instants(settings.at, settings) if settings.at else None
        self.events = Roles(settings.open(events), "log", settings.columns)
        self.stories = self._beside("stories", stories, settings.stories_options)
        self.users = self._beside("users", users, settings.users_options)
        self.domains = self._beside("domains", domains, settings.domains_options)
        self.tables = [roles for roles in (self.events, self.stories, self.users, self.domains) if roles]
        for role, name in settings.columns.items():
            if "." not in role and not any(roles.has(name) for roles in self.tables):
                self.events.table.require_id(name, fix="Check --column.")
        home = (self.users or self.events).table
        self.group = settings.group and home.require(settings.group)
        self.attributes = list(dict.fromkeys(home.require(name) for name in settings.attributes))
        if self.group in self.attributes:
            raise InputError(f"Column {self.group!r} is the group. Take it out of --attributes.")
        self.user_kinds = dict.fromkeys(self.attributes, "auto") | (
            {self.group: "class"} if self.group else {}
        )
        for names, kind in (settings.nominal, "text"), (settings.numeric, "number"):
            for name in map(home.require, names):
                if name not in self.user_kinds:
                    raise InputError(
                        f"--nominal and --numeric describe attributes. Add {name!r} to --attributes."
                    )
                self.user_kinds[name] = kind
        if self.users is not None and not self.user_kinds:
            raise InputError("Say which columns of --users to use, with --group or --attributes.")
        self.left_out: LeftOut = Counter()

    def run(self) -> tuple[dict[str, Any], Tables]:
        settings, left_out = self.settings, self.left_out
        comments = sentiment_columns(self.events, settings, settings.columns)
        log = open_log(
            self.events,
            self.stories,
            self.users,
            self.user_kinds,
            comments,
            settings,
            self.address,
            self.domains,
        )
        survey = take_survey(log, settings, left_out)
        instants = (
            regular_instants(settings.every or "", survey.first, survey.last, settings)
            if self.at is None
            else self.at
        )
        blocks = collect_shares(log, survey, instants, left_out)
        unchecked = rank_unchecked(log, survey, blocks, instants, settings)
        is_fake = survey.stories["label"].eq_missing("fake").to_numpy()
        is_kept = filter_shares(blocks, is_fake, settings, left_out)
        stories = survey.stories.with_columns(period=first_periods(blocks, len(is_fake)).astype(np.uint32))
        stories = stories.filter(is_kept)
        ids = survey.users.decode(pl.Series(np.concatenate([block.users for block in blocks])))
        is_filtered = any(count for (what, _), count in left_out.items() if what == "users")
        histories = Histories(blocks, is_fake, self._profiles(log, ids), len(instants))
        tables, notes = follow_groups(histories, self.models, instants, settings.keep_silent, self.address)
        if "complexity" not in tables or not (stories["period"] < len(instants)).any():
            raise InputError(
                f"No kept share comes before the last instant, {moment(instants[-1])}. The log runs from "
                f"{moment(survey.first)} to {moment(survey.last)}: choose later dates for --at."
            )

        has_sentiment = bool(comments)
        scores = pl.DataFrame(schema={**stories.select("news_id").schema, "comments": pl.Int64})
        scores = scores.with_columns(pl.lit(None, pl.Float64).alias(name) for name in SCORES)
        if has_sentiment:
            entry = pl.lit(0, pl.UInt32).alias("entry")
            users = ids.to_frame().with_columns(entry) if is_filtered else None
            repeats = left_out["rows", "repeats of a user's share"]
            sums = sum_comments(
                log, survey, stories.with_columns(entry), users, instants, settings, self.address, repeats
            )
            tables["valence"] = mean_scores(sums.join(stories, on="news_id"), "time", "label")
            scores = mean_scores(sums.join(stories, on=["news_id", "period"]), "news_id")
        stories = stories.join(scores, on="news_id", how="left").with_columns(pl.col("comments").fill_null(0))
        spans = windows(instants)
        new = stories.join(spans, on="period", how="semi")
        if has_sentiment and (unscored := (new["comments"] == 0).sum()):
            notes.append(
                f"{unscored:,} of {len(new):,} new stories have no scored comment, so are in no milestone."
            )
        tables |= find_milestones(new.filter(pl.col("comments") > 0), settings)
        tables["verdicts"] = decide(tables["complexity"], tables.pop("contrasts"), spans, has_sentiment)
        tables["stories"] = stories.sort("story").drop("story", "first")
        for name in ("movement", "milestones", "milestone_parts", "stories"):
            dated = tables[name].join(spans, on="period", how="left", maintain_order="left")
            tables[name] = dated.select("start", "end", pl.exclude("start", "end", "period"))
        reasons = [(what, why, count) for (what, why), count in left_out.items() if count]
        tables["left_out"] = pl.DataFrame(reasons, {"what": str, "why": str, "count": int}, orient="row")

        tables["unchecked"] = unchecked
        summary = {
            "finding": finding(tables["verdicts"]),
            "rows": survey.rows,
            "shares": sum(len(block.stories) for block in blocks),
            "users": sum(tables["instants"].select("users", "silent_users").row(0)),
            "fake_stories": int((is_kept & is_fake).sum()),
            "real_stories": int((is_kept & ~is_fake).sum()),
            "sentiment": "text" if log.has("text") else "columns" if has_sentiment else None,
            "columns": log.names,
            "notes": [*self._reading_notes(log), *notes],
            "reading": self._choices(log),
        }
        if settings.user_tables:
            return summary, {**tables, "users": histories.user_tables(ids, instants, settings.keep_silent)}
        return summary, tables

    def _profiles(self, log: Log, ids: pl.Series) -> Profiles:
        if not self.user_kinds:
            return Profiles(np.zeros(len(ids), np.int8), None)
        rows = log.users or log.events
        return read_profiles(rows, ids, self.group, self.attributes, self.settings, self.left_out)

    def _beside(self, title: str, source: Any, options: dict[str, Any]) -> Roles | None:
        if source is not None:
            return Roles(self.settings.for_other(title, options).open(source), title, self.settings.columns)
        if options or any(role.startswith(f"{title}.") for role in self.settings.columns):
            raise InputError(f"There are options for a table of {title}, but no such table. Give --{title}.")
        return None

    def _reading_notes(self, log: Log) -> list[str]:
        roles = {role.removeprefix("log."): name for role, name in log.columns.items()}
        used = ", ".join(
            role if role.split(".")[-1] == name else f"{role} = {name!r}" for role, name in roles.items()
        )
        described = "".join(f", {name!r}" for name in self.user_kinds)
        notes = [note for one in self.tables for note in one.table.notes]
        return [f"Columns used: {used}{described}.", *notes, *log.notes]

    def _choices(self, log: Log) -> dict[str, Any]:
        """As keywords of `disorder`."""
        others = {f"{roles.title}_options": roles.table.choices for roles in self.tables[1:]}
        return self.events.table.choices | others | {"columns": log.columns}
