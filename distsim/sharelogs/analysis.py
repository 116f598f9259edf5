"""The steps of `disorder`, in order. The log is read a few times, however many windows there are."""

from collections import Counter
from datetime import time
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.jobs.result import Tables
from distsim.progress import moment
from distsim.sharelogs.changes.drivers import find_drivers, with_cores
from distsim.sharelogs.changes.table import find_changes, window_edges
from distsim.sharelogs.changes.tally import take_tally
from distsim.sharelogs.changes.wording import finding
from distsim.sharelogs.counting import Counting
from distsim.sharelogs.evolution import follow_groups
from distsim.sharelogs.filtering import Kept, filter_shares
from distsim.sharelogs.histories import Histories
from distsim.sharelogs.inputs import DisorderInputs
from distsim.sharelogs.instants import regular_instants, windows
from distsim.sharelogs.reading.first_pass import LeftOut, take_survey
from distsim.sharelogs.sentiment.columns import sentiment_columns
from distsim.sharelogs.sentiment.comments import sum_comments
from distsim.sharelogs.settings import PAPER_THRESHOLD
from distsim.sharelogs.shares import Block, collect_shares, label_codes
from distsim.sharelogs.stories import describe_stories
from distsim.sharelogs.unchecked import rank_unchecked
from distsim.sharelogs.verdicts import decide


class Analysis:
    """Making one surveys the log."""

    def __init__(self, inputs: DisorderInputs) -> None:
        self.inputs, self.settings = inputs, (settings := inputs.settings)
        self.left_out: LeftOut = Counter()
        self.notes: list[str] = []
        self.tables: dict[str, Any] = {}
        self.comments = sentiment_columns(inputs.events, settings, settings.columns)
        self.log = inputs.open_log(self.comments)
        self.first_pass = first_pass = take_survey(self.log, settings, self.left_out)
        is_dated_by_day = (
            first_pass.stories["first"].dt.time() == time()
        ).all() and first_pass.last.time() == time()
        if is_dated_by_day and settings.zone != "UTC" and settings.time_zone is None:
            raise InputError(
                "The log has dates without times, which would move to another day in another zone. Give "
                f"--time-zone {settings.zone} in place of --window-zone."
            )
        self.labels = label_codes(first_pass.stories)
        at = inputs.at
        self.instants = (
            regular_instants(settings.every or "", first_pass.first, first_pass.last, settings)
            if at is None
            else at
        )

    def run(self) -> tuple[dict[str, Any], Tables]:
        log, tables = self.log, self.tables
        kept = self._filtered(self._test_every_share())
        ids = self.first_pass.users.decode(pl.Series(np.concatenate([block.users for block in kept.blocks])))
        users = self._follow_groups(kept, ids)
        self._give_verdicts(kept, ids)
        for name in ("drivers", "movement", "milestones", "milestone_parts", "stories"):
            spans = (
                tables["changes"]["period", "start", "end"] if name == "drivers" else windows(self.instants)
            )
            dated = tables[name].join(spans, on="period", how="left", maintain_order="left")
            tables[name] = dated.select("start", "end", pl.exclude("start", "end", "period"))
        tables["changes"] = tables["changes"].drop("period")
        reasons = [(what, why, count) for (what, why), count in self.left_out.items() if count]
        tables["left_out"] = pl.DataFrame(reasons, {"what": str, "why": str, "count": int}, orient="row")
        labels = kept.stories["label"]
        return {
            "finding": finding(tables["changes"]),
            "rows": self.first_pass.rows,
            "shares": sum(len(block.stories) for block in kept.blocks),
            "users": users,
            "fake_stories": (labels == "fake").sum(),
            "real_stories": (labels == "real").sum(),
            "unlabelled_stories": labels.null_count(),
            "sentiment": "text" if log.has("text") else "columns" if self.comments else None,
            "columns": log.names,
            "notes": [*self.inputs.notes(log), *self.notes],
            "reading": self.inputs.choices(log),
        }, tables

    def _test_every_share(self) -> list[Block]:
        """Make the tables that come before the paper's filter, and return the shares."""
        first_pass, instants, tables = self.first_pass, self.instants, self.tables
        blocks = collect_shares(self.log, first_pass, instants, self.left_out)
        tally = take_tally(blocks, self.labels, first_pass.stories["first"], instants)
        tables["changes"] = find_changes(
            tally, window_edges(instants, first_pass.first, self.settings), first_pass
        )
        tables["drivers"] = find_drivers(tables["changes"], tally, blocks, self.labels, first_pass)
        tables["unchecked"] = rank_unchecked(self.log, first_pass, blocks, instants, self.settings)
        return blocks

    def _filtered(self, blocks: list[Block]) -> Kept:
        settings, stories = self.settings, self.first_pass.stories
        kept = filter_shares(blocks, stories, self.labels, settings)
        thresholds = f"stories need {settings.min_users} users and users need {settings.min_stories} stories"
        # The paper's thresholds can empty a log for which the test of change has an answer.
        is_empty = not (kept.stories.drop_nulls("label")["entry"] < len(self.instants)).any()
        is_usual = max(settings.min_users, settings.min_stories) <= PAPER_THRESHOLD
        if is_empty and is_usual and self.tables["changes"]["p_value"].count():
            self.notes.append(f"Nothing is left once {thresholds}, so the rough sets use every share.")
            lowest = settings.model_copy(update={"min_users": 1, "min_stories": 1})
            kept = filter_shares(blocks, stories, self.labels, lowest)
        if not kept.stories["label"].count():
            raise InputError(
                f"Nothing is left once {thresholds}. Lower the thresholds, as in --min-users 1 "
                f"--min-stories 1{', or leave out --balance' * settings.balance}."
            )
        if not (
            kept.stories.drop_nulls("label")["period", "entry"].max_horizontal() < len(self.instants)
        ).any():
            raise InputError(
                f"No kept share comes before the last instant, {moment(self.instants[-1])}. The log runs "
                f"from {moment(self.first_pass.first)} to {moment(self.first_pass.last)}: "
                "give --at later dates."
            )
        self.left_out.update(kept.left_out)
        return kept

    def _follow_groups(self, kept: Kept, ids: pl.Series) -> int:
        """Make the tables of the users' rough sets, and return how many users they have."""
        inputs, instants, tables, keep_silent = (
            self.inputs,
            self.instants,
            self.tables,
            self.settings.keep_silent,
        )
        profiles = inputs.profiles(self.log, ids, self.left_out)
        counting = Counting(kept.blocks, self.labels, len(instants), inputs.counts_unlabelled)
        histories = Histories(kept.blocks, counting, profiles, len(instants))
        watched = tables["drivers"].select("period", "user").drop_nulls()
        found, notes = follow_groups(histories, inputs.models, instants, watched, keep_silent, inputs.address)
        if "complexity" not in found:
            raise InputError(
                "No user with a group and attributes shared a labelled story before the last instant."
            )
        self.notes += notes
        tables |= found
        tables["drivers"] = with_cores(tables["drivers"], tables.pop("cores"))
        entries, counted = kept.user_entries[profiles.of_user >= 0], found["instants"]["users"]
        entered = pl.Series(np.bincount(entries, minlength=len(instants))[: len(instants)].cumsum())
        tables["instants"] = found["instants"].with_columns(silent_users=(entered - counted).clip(0))
        if self.settings.user_tables:
            has_unlabelled = inputs.counts_unlabelled or self.first_pass.stories["label"].has_nulls()
            counting = Counting(kept.blocks, self.labels, len(instants), has_unlabelled)
            tables["users"] = histories.user_tables(ids, instants, counting, keep_silent)
        return len(entries)

    def _give_verdicts(self, kept: Kept, ids: pl.Series) -> None:
        tables, spans, sums = self.tables, windows(self.instants), None
        if self.comments:
            is_thinned = any(count for (what, _), count in kept.left_out.items() if what == "users")
            users = ids.to_frame().with_columns(entry=kept.user_entries.astype(np.uint32))
            sums = sum_comments(
                self.log,
                self.first_pass,
                kept.stories.drop_nulls("label"),
                users if is_thinned or kept.user_entries.any() else None,
                self.instants,
                self.settings,
                self.inputs.address,
                self.left_out["rows", "repeats of a user's share"],
            )
        found, notes = describe_stories(kept.stories, sums, spans, self.settings)
        self.notes += notes
        tables |= found
        contrasts = tables.pop("contrasts")
        tables["verdicts"] = decide(
            tables["complexity"], contrasts, spans, tables["changes"], sums is not None
        )
