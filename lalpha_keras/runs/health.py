"""Judge how a run is going. A healthy run gets no verdict."""

import abc
import itertools

from lalpha_keras.metrics.catalog import COPIES
from lalpha_keras.runs import families
from lalpha_keras.runs.course import VARIED, Course
from lalpha_keras.runs.summary import Finding

_FEW_KINDS = 0.3  # Of `g_variety`.
_ALWAYS_RIGHT, _NO_LOSS = 0.99, 0.1
_MANY_COPIES = 0.05


class Verdict(abc.ABC):
    """One way in which a run can go wrong."""

    name: str

    @abc.abstractmethod
    def evidence(self, run: Course) -> str | None:
        """Return what shows that this is so, as the start of a sentence; or None if it is not."""

    @abc.abstractmethod
    def remedies(self, run: Course) -> list[str]:
        """Return what to try."""


class Collapsed(Verdict):
    """The samples repeat a few things, or the numbers have ceased to be finite."""

    name = "collapsed"

    def evidence(self, run: Course) -> str | None:
        if run.summary["status"] == "collapsed":
            return f"Training collapsed, as {run.summary.get('reason') or 'a loss was not finite'}"
        if not (variety := run.last("g_variety")) < _FEW_KINDS:
            return None
        # An untrained generator's samples are all alike too.
        has_fallen = max(run.known("g_variety").values()) > VARIED
        is_stuck = run.is_long(run.epochs, while_running=5000) and not run.improving
        if not (is_stuck or (has_fallen and run.is_long(run.epochs, while_running=500))):
            return None
        return (
            f"The samples have collapsed to a few kinds, with {variety:.0%} of the data's variety"
        )

    def remedies(self, run: Course) -> list[str]:
        was_varied = max(run.known("g_variety").values(), default=1) > VARIED
        longer = ["a longer run"] * (not was_varied and run.summary["status"] != "collapsed")
        return [*_steadying(run), "other learning rates" if longer else _LOWER_RATES, *longer]


class DiscriminatorWon(Verdict):
    """D all but never errs, and G no longer learns from it.

    Being ahead is not enough, since a discriminator on pretrained features always is. Nor do the
    logits tell, whose scale is the loss's own.
    """

    name = "D has won"

    def evidence(self, run: Course) -> str | None:
        latest_first = reversed(run.known("d_accuracy").values())
        # A loss may ask for lower logits on real samples.
        lead = len([*itertools.takewhile(lambda x: max(x, 1 - x) > _ALWAYS_RIGHT, latest_first)])
        if lead < run.epochs / 5 or not run.is_long(lead, while_running=1000):
            return None
        share = 1 if run.last("g_variety") < VARIED else _NO_LOSS
        if not run.last("d_loss") - run.last("penalty") < share * run.chance_loss:
            return None
        since = run.epochs - lead + 1
        if run.trend.improves_after(since) if run.trend else not run.is_finished:
            return None
        stalled = f", and {run.trend.name} has not improved" if run.trend else ""
        return f"D has won, as it has hardly erred since epoch {since}{stalled}"

    def remedies(self, run: Course) -> list[str]:
        return [*_steadying(run), *_augmenting(run), "a higher --gen_lr", "a lower --dis_lr"]


class GettingWorse(Verdict):
    """The score has fallen well behind its best, by more than it varies."""

    name = "getting worse"

    def evidence(self, run: Course) -> str | None:
        if not (trend := run.trend) or not run.is_long(run.epochs, while_running=1000):
            return None
        now = trend.level if run.is_finished else min(trend.latest)
        if not trend.is_worse(now, trend.peak, 0.25):
            return None
        epoch = trend.epochs[trend.values.index(min(trend.values))]
        return (
            f"The samples are getting worse, as {trend.name} has gone from "
            f"{run.known(trend.name)[epoch]:.3g} in epoch {epoch} to {run.last(trend.name):.3g}"
        )

    def remedies(self, run: Course) -> list[str]:
        averaging = ["--average=0.999"] * (not run.settings["average"])
        return ["the best epoch's generator, which is kept", *averaging, _LOWER_RATES]


class Memorising(Verdict):
    """More samples are copies than `max_copies` allows, or than chance would give."""

    name = "memorising"

    def evidence(self, run: Course) -> str | None:
        share, limit = run.last(COPIES), run.settings["max_copies"]
        if not share > (_MANY_COPIES if limit is None else limit):
            return None
        best = run.summary.get("best_epoch")
        kept = run.known(COPIES).get(best or 0, share)
        return (
            f"The generator is memorising, as {share:.1%} of the samples were copies of the data"
            + f" ({kept:.1%} in epoch {best}, whose generator is kept)" * (kept != share)
        )

    def remedies(self, run: Course) -> list[str]:
        limit = ["--max_copies=0.03"] * (run.settings["max_copies"] is None)
        return ["more data", "a shorter run", *_augmenting(run), *limit]


class StillImproving(Verdict):
    """The run ended while its score was still clearly getting better."""

    name = "still improving"

    def evidence(self, run: Course) -> str | None:
        if not (run.is_finished and run.improving):
            return None
        return f"The run ended while its {run.improving} was still improving"

    def remedies(self, run: Course) -> list[str]:
        if run.settings["max_minutes"]:
            return ["the same command again, or one with more --n_epochs, which extends it"]
        return [f"the same command with --n_epochs={2 * run.epochs}, which extends it"]


FAULTS = DiscriminatorWon(), Collapsed(), GettingWorse(), Memorising()
_LOWER_RATES = "a lower --gen_lr and --dis_lr"


def judge(run: Course) -> list[Finding]:
    """Return each "verdict" that holds, with a "message" of one sentence."""

    def findings(*verdicts: Verdict) -> list[Finding]:
        return [
            {"verdict": x.name, "message": f"{evidence}; try {_either(x.remedies(run))}."}
            for x in verdicts
            if (evidence := x.evidence(run))
        ]

    return findings(*FAULTS) or findings(StillImproving())


def _steadying(run: Course) -> list[str]:
    settings, family = run.settings, families.chosen(run.settings)
    saturates = family.has_both_forms() and not settings["non_saturating"]
    penalty = "a higher --gp_coef" if settings["gp"] else "--gp"
    is_steep = family.is_steep() and not settings["clip_norm"]
    form = ["--non_saturating"] * (saturates and not settings["g_loss"])
    return ["--clip_norm=10"] * is_steep + form + [penalty]


def _augmenting(run: Course) -> list[str]:
    is_off = run.settings["augment"] in (None, "none")
    return ["--augment=color,translation"] * (run.has_images and is_off)


def _either(options: list[str]) -> str:
    return ", ".join([*options[:-1], "or " * bool(options[1:]) + options[-1]])
