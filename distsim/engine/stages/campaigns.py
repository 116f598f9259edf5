"""Schedule what each group says, when it is silent, and what joining it does to an agent."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from distsim.engine.membership import Membership
from distsim.engine.stages import masks
from distsim.engine.stages.binding import AFTERWARDS, CAMPAIGNING, Binder
from distsim.engine.stages.program import Program, When
from distsim.errors import InputError
from distsim.models.block import FOREVER, PADDING, Stage, in_lanes, padded_with
from distsim.models.rules import FixedVoice, Step, during
from distsim.scenarios.roles import role_names

_MOST_SINGLE_GROUPS = 16  # a pass over all agents for each group is quick, but more groups share one


class Turn(NamedTuple):
    """What holds for the group with this code from the first tick to the last."""

    code: int
    first: int
    last: int
    voice: Any = None


class Campaigns:
    def __init__(self, binder: Binder, membership: Membership) -> None:
        self._binder, self._membership = binder, membership
        self._roles = self.acting = padded_with(membership.codes, PADDING)
        """The group codes, in which one who has been removed by hand acts for no group."""
        self.is_removed = np.zeros(0, np.uint8)
        if membership.is_removed is not None:
            self.acting = padded_with(membership.acting_codes(), PADDING)
            self.is_removed = padded_with(membership.is_removed.view(np.uint8), 0)
        model, scenario = binder.model, binder.model.scenario
        self._components, names = model.components(scenario) or 1, role_names(scenario)
        self._fixed: list[Turn] = []
        self._drawn: list[tuple[int, Step]] = []
        self._speaking: list[Turn] = []
        self._returning: list[Turn] = []
        self._off_duty: list[Turn] = []
        self._spans: dict[int, tuple[int, int, Any]] = {}
        """By code: its first tick, its last tick and its `Campaign`."""
        silence = np.full((self._components, 1), np.nan)
        for code, key, group in membership.groups(scenario):
            start, stop = group.start, FOREVER - 1 if group.stop is None else group.stop
            absences = [Turn(code, 1, start - 1, silence)] * (group.before == "removed")
            if group.after == "removed" and group.stop is not None:
                absences.append(Turn(code, stop + 1, FOREVER, silence))
            self._fixed += absences
            self._off_duty += absences
            if start <= stop:
                campaign = model.campaign(key, names[code], group)
                self._spans[code] = start, stop, campaign
                self._add_voices(code, during(start, stop, campaign.says))
                self._speaking += [Turn(code, start, stop)] * (campaign.says is not None)
                returns = campaign.says is not None and group.after == "regular" and group.stop is not None
                self._returning += [Turn(code, stop, stop)] * returns
        self.has_drawn_voices = bool(self._drawn)
        is_ever_off_duty = any(group.is_ever_off_duty for *_, group in membership.groups(scenario))
        self.has_removed = membership.is_removed is not None or is_ever_off_duty

    def replace(self, membership: Membership) -> bool:
        """Take other members of the same groups, if the stages can stay as they are."""
        if membership.in_use != self._membership.in_use or self._membership.is_removed is not None:
            return False
        self._membership, self._roles[: self._binder.rows] = membership, membership.codes
        return True

    def is_deaf(self) -> np.ndarray:
        """Who speaks for a cause throughout, so that nothing that it hears can matter."""
        flags = np.zeros(PADDING + 1, bool)
        for turn in self._speaking:
            flags[turn.code] = (turn.first, turn.last) == (1, FOREVER - 1)
        return flags[self._membership.codes]

    def add_moves(self, program: Program, before: "Campaigns", paused_tick: int) -> bool:
        """Those who changed group leave the old campaign and join the new. False if that needs no stage."""
        has_moved, length = before._membership.codes != self._membership.codes, len(program)
        for campaigns, event in (before, "leaves"), (self, "joins"):
            for code, (start, stop, campaign) in campaigns._spans.items():
                if (
                    start <= max(paused_tick, 1)
                    and paused_tick < stop
                    and (steps := getattr(campaign, event)) is not None
                ):
                    flags = padded_with((has_moved & (campaigns._membership.codes == code)).view(np.uint8), 0)
                    program.add(When.PAUSE, masks.choose(flags, [1]))
                    self._binder.add(program, When.PAUSE, steps, AFTERWARDS, is_masked=True)
        return len(program) > length

    def _add_voices(self, code: int, steps: list[Step]) -> None:
        for step in steps:
            if not isinstance(step.action, FixedVoice):
                self._drawn.append((code, step))
            elif len(voice := np.array(step.action.voice, np.float64, ndmin=1)) != self._components:
                raise InputError(f"A FixedVoice needs {self._components} components, not {len(voice)}.")
            else:
                self._fixed.append(Turn(code, step.first, step.last, voice.reshape(self._components, -1)))

    def add_voices(self, program: Program, choose_active: Stage | None) -> None:
        """With `choose_active`, members who draw what they say do so only when they take part."""
        for code, step in self._drawn:
            span = step.first - 1, step.last - 1
            if choose_active:
                program.add(When.SPEAK, choose_active, *span)
            how = masks.AMONG_CHOSEN if choose_active else masks.ONLY
            program.add(When.SPEAK, masks.choose(self.acting, [code], how), *span)
            self._binder.add(program, When.SPEAK, step, CAMPAIGNING, is_masked=True)
        for first, last, together in _stretches(self._fixed):
            alike = [turn for turn in together if turn.voice.shape[1] == 1]
            if len(alike) > _MOST_SINGLE_GROUPS:
                flags, voices = (
                    np.zeros(PADDING + 1, np.uint8),
                    np.zeros((PADDING, self._components), np.float32),
                )
                for turn in alike:
                    flags[turn.code], voices[turn.code] = 1, turn.voice[:, 0]
                program.add(
                    When.SPEAK, masks.say_fixed_for_many(is_member=flags, voices=voices), first - 1, last - 1
                )
                together = [turn for turn in together if turn.voice.shape[1] > 1]
            for turn in together:
                say = masks.say_fixed(groups=self.acting, code=turn.code, voice=in_lanes(turn.voice))
                program.add(When.SPEAK, say, first - 1, last - 1)

    def add_waking(self, program: Program) -> None:
        """A fixed voice is heard from its start, however inactive its member."""
        for first, last, together in _stretches(self._fixed):
            wake = masks.choose(self.acting, [turn.code for turn in together], masks.AS_WELL)
            program.add(When.SPEAK, wake, first - 1, last - 1)

    def add_leaving_out(self, program: Program) -> None:
        """Members whom `before` or `after` removes take no part, so they keep their state."""
        for first, last, together in _stretches(self._off_duty):
            leave_out = masks.choose(self.acting, [turn.code for turn in together], masks.NO_LONGER)
            program.add(When.LISTEN, leave_out, first, last)

    def adoptions(self) -> Iterator[tuple[int, int, int, Stage]]:
        """When members take on what they say, and the stage that chooses them.

        Where what was last heard is all the state, that matters only when it is reported, or a campaign ends.
        """
        schedule = [(When.PAUSE, self._speaking), (When.LISTEN, self._returning)]
        for when, turns in [(When.LISTEN, self._speaking)] if self._binder.model.state else schedule:
            for first, last, together in _stretches(turns):
                yield when, first, last, masks.choose(self.acting, [turn.code for turn in together])

    def add_joining(self, program: Program, when: int) -> None:
        """Members join before they speak at their first tick. At the `START`, those who do so from tick 1."""
        for code, (start, _, campaign) in self._spans.items():
            if campaign.joins is not None and (start == 1) == (when == When.START):
                tick = 0 if start == 1 else start
                program.add(when, masks.choose(self._roles, [code]), start - 1, start - 1)
                self._binder.add(
                    program, when, during(tick, tick, campaign.joins), AFTERWARDS, is_masked=True
                )

    def add_leaving(self, program: Program) -> None:
        for code, (_, stop, campaign) in self._spans.items():
            if campaign.leaves is not None and stop < FOREVER - 1:
                program.add(When.LISTEN, masks.choose(self._roles, [code]), stop, stop)
                steps = during(stop, stop, campaign.leaves)
                self._binder.add(program, When.LISTEN, steps, AFTERWARDS, is_masked=True)


def _stretches(turns: list[Turn]) -> Iterator[tuple[int, int, list[Turn]]]:
    """The first and last tick of each stretch in which the same turns hold, if any do."""
    edges = sorted({edge for turn in turns for edge in (turn.first, turn.last + 1)})
    for first, end in pairwise(edges):
        if together := [turn for turn in turns if turn.first <= first <= turn.last]:
            yield first, end - 1, together
