"""The steps of `disorder`, in order. The log is read two to five times, however many windows there are."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.jobs.result import Tables
from distsim.progress import moment
from distsim.roughsets.model import Model
from distsim.sharelogs.changes.drivers import find_drivers, with_cores
from distsim.sharelogs.changes.table import find_changes, window_edges
from distsim.sharelogs.changes.tally import take_tally
from distsim.sharelogs.changes.wording import finding
from distsim.sharelogs.counting import Counting
from distsim.sharelogs.evolution import follow_groups
from distsim.sharelogs.filtering import Kept, filter_shares
from distsim.sharelogs.histories import Histories
from distsim.sharelogs.instants import given_instants, regular_instants, windows
from distsim.sharelogs.profiles import Profiles, read_profiles
from distsim.sharelogs.reading.log import Log, open_log
from distsim.sharelogs.reading.roles import Roles
from distsim.sharelogs.reading.survey import LeftOut, Survey, take_survey
from distsim.sharelogs.sentiment.columns import sentiment_columns
from distsim.sharelogs.sentiment.comments import sum_comments
from distsim.sharelogs.settings import PAPER_THRESHOLD, DisorderSettings
from distsim.sharelogs.shares import Block, collect_shares, label_codes
from distsim.sharelogs.stories import describe_stories
from distsim.sharelogs.unchecked import rank_unchecked
from distsim.sharelogs.verdicts import decide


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
        self.counts_unlabelled = "n_unlabelled" in settings.attributes
        columns = (name for name in settings.attributes if name != "n_unlabelled")
        self.attributes = list(dict.fromkeys(map(home.require, columns)))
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
        self.notes: list[str] = []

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
        blocks, labels = collect_shares(log, survey, instants, left_out), label_codes(survey.stories)
        unchecked = rank_unchecked(log, survey, blocks, instants, settings)
        tally = take_tally(blocks, labels, survey.stories["first"], instants)
        changes = find_changes(tally, window_edges(instants, survey.first, settings), survey)
        drivers = find_drivers(changes, tally, blocks, labels, survey)
        kept = self._filtered(blocks, labels, survey, instants, changes["p_value"].count() > 0)
        del blocks, tally

        ids = survey.users.decode(pl.Series(np.concatenate([block.users for block in kept.blocks])))
        profiles = self._profiles(log, ids)
        counting = Counting(kept.blocks, labels, len(instants), self.counts_unlabelled)
        histories = Histories(kept.blocks, counting, profiles, len(instants))
        watched = drivers.select("period", "user").drop_nulls()
        tables, notes = follow_groups(
            histories, self.models, instants, watched, settings.keep_silent, self.address
        )
        if "complexity" not in tables or not (kept.stories["period"] < len(instants)).any():
            raise InputError(
                f"No kept share comes before the last instant, {moment(instants[-1])}. The log runs from "
                f"{moment(survey.first)} to {moment(survey.last)}: choose later dates for --at."
            )
        entries = kept.user_entries[profiles.of_user >= 0]
        if not settings.keep_silent:
            entered = np.bincount(entries, minlength=len(instants))[: len(instants)].cumsum()
            tables["instants"] = tables["instants"].with_columns(
                silent_users=pl.Series(entered) - pl.col("users")
            )

        sums, spans = (
            self._comments(log, survey, kept, ids, instants) if comments else None,
            windows(instants),
        )
        of_stories, more_notes = describe_stories(kept.stories, sums, spans, settings)
        tables |= of_stories | {"changes": changes.drop("period"), "unchecked": unchecked}
        tables["drivers"] = with_cores(drivers, tables.pop("cores"))
        tables["verdicts"] = decide(
            tables["complexity"], tables.pop("contrasts"), spans, changes, bool(comments)
        )
        for name in ("drivers", "movement", "milestones", "milestone_parts", "stories"):
            named = changes.select("period", "start", "end") if name == "drivers" else spans
            dated = tables[name].join(named, on="period", how="left", maintain_order="left")
            tables[name] = dated.select("start", "end", pl.exclude("start", "end", "period"))
        reasons = [(what, why, count) for (what, why), count in left_out.items() if count]
        tables["left_out"] = pl.DataFrame(reasons, {"what": str, "why": str, "count": int}, orient="row")

        kinds = kept.stories["label"]
        summary = {
            "finding": finding(changes),
            "rows": survey.rows,
            "shares": sum(len(block.stories) for block in kept.blocks),
            "users": len(entries),
            "fake_stories": (kinds == "fake").sum(),
            "real_stories": (kinds == "real").sum(),
            "unlabelled_stories": kinds.null_count(),
            "sentiment": "text" if log.has("text") else "columns" if comments else None,
            "columns": log.names,
            "notes": [*self._reading_notes(log), *self.notes, *notes, *more_notes],
            "reading": self._choices(log),
        }
        if not settings.user_tables:
            return summary, tables
        counting = Counting(kept.blocks, labels, len(instants), self.counts_unlabelled or len(unchecked) > 0)
        return summary, {
            **tables,
            "users": histories.user_tables(ids, instants, counting, settings.keep_silent),
        }

    def _filtered(
        self, blocks: list[Block], labels: np.ndarray, survey: Survey, instants: pl.Series, is_tested: bool
    ) -> Kept:
        """The paper's thresholds can empty a log that the test of change has an answer for."""
        settings = self.settings
        kept = filter_shares(blocks, survey.stories, labels, settings)
        thresholds = f"stories need {settings.min_users} users and users need {settings.min_stories} stories"
        is_usual = max(settings.min_users, settings.min_stories) <= PAPER_THRESHOLD
        if is_tested and is_usual and not (kept.stories.drop_nulls("label")["entry"] < len(instants)).any():
            self.notes.append(f"Nothing is left once {thresholds}, so the rough sets use every share.")
            settings = settings.model_copy(update={"min_users": 1, "min_stories": 1})
            kept = filter_shares(blocks, survey.stories, labels, settings)
        if not kept.stories["label"].count():
            raise InputError(
                f"Nothing is left once {thresholds}. Lower the thresholds, as in --min-users 1 "
                f"--min-stories 1{', or leave out --balance' * settings.balance}."
            )
        self.left_out.update(kept.left_out)
        return kept

    def _comments(
        self, log: Log, survey: Survey, kept: Kept, ids: pl.Series, instants: pl.Series
    ) -> pl.DataFrame:
        has_all = not kept.user_entries.any() and not any(
            count for (what, _), count in kept.left_out.items() if what == "users"
        )
        users = None if has_all else ids.to_frame().with_columns(entry=kept.user_entries.astype(np.uint32))
        repeats = self.left_out["rows", "repeats of a user's share"]
        stories = kept.stories.drop_nulls("label")
        return sum_comments(log, survey, stories, users, instants, self.settings, self.address, repeats)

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
