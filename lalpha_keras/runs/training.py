"""One training run, from resolved settings to a finished folder."""

import contextlib
import dataclasses
import functools
import logging
import math
import zlib
from typing import Any

import keras
import tensorflow as tf

from lalpha_keras import callbacks, devices, messages, parts, theory
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.errors import InputError
from lalpha_keras.gan.model import LAlphaGAN
from lalpha_keras.metrics.scoreboard import Scoreboard
from lalpha_keras.runs import assembly, data, defaults, description, fine_tuning, pacing, progress
from lalpha_keras.runs.folder import RunFolder, lock
from lalpha_keras.runs.forecast import Forecast
from lalpha_keras.runs.records import KeepGenerators, Records
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import Resolved
from lalpha_keras.runs.signals import Interrupted, StopOnSignal
from lalpha_keras.runs.summary import DataFacts, Summary


class Training:
    """Everything that a run needs, built and checked without writing anything."""

    def __init__(self, settings: Resolved, reuse: Reuse) -> None:
        self.settings, self.folder = settings, RunFolder(settings.out_dir)
        strategy = assembly.strategy(settings.strategy)
        if trouble := devices.trouble():
            logging.getLogger(__name__).warning(trouble)
        self.data = data.load(settings, reuse)
        known = data.facts(self.data, settings.conditional)
        with strategy.scope(), messages.waiting("Building the networks"):
            self.gan = self._compiled_before(assembly.build_gan(settings, self.data), known, reuse)
        scoring = parts.split(settings.metrics), settings.num_images, settings.features
        rules: Any = {"distinct": settings.distinct, "standardise": settings.standardise}
        self.board = reuse.latest(
            "scoreboard",
            (known, scoring, rules),
            lambda: Scoreboard(
                self.data, *scoring, **rules, test=data.for_testing(settings, self.data)
            ),
        )
        self.scores = callbacks.Scores(
            self.board,
            every=settings.eval_every,
            at_first=False,
            at_end=settings.score_at_end,
            picture=self.folder.memorisation,
        )
        self.steps = defaults.epoch_steps(vars(settings), len(self.data.images))
        examples = self.steps * settings.d_steps * settings.batch_size
        self.deferred = self.scores.defer(self.gan, examples)
        forms = settings.non_saturating, settings.l1, settings.relativistic
        guarantee = theory.guarantee(*assembly.build_losses(settings), *forms)
        self.facts: Summary = {
            "protocols": self.board.protocols,
            "guarantee": guarantee.reason,
            "data": known,
            "code": settings.code(),
            "device": devices.describe(strategy.num_replicas_in_sync),
        }
        self.folder.require_compatible(settings, self.facts)
        if settings.init_from and self.gan.workers.is_chief and not self.folder.checkpoint.exists():
            build = functools.partial(assembly.build_networks, settings, self.data)
            with messages.waiting("Reading the run to start from"):
                fine_tuning.start(self.gan, settings, known, build)

    def describe(self) -> str:
        """Say in a few lines what will be trained."""
        return description.describe(self.settings, self.gan, self.facts, self.steps, self.deferred)

    def run(self, began: float) -> Summary:
        """Train, or go on training, and return the summary. Only the chief's has the scores.

        Args:
            began: From when `max_minutes` counts, by `time.monotonic`.
        """
        self._began = began
        workers, mine = self.gan.workers, (self.settings.identity(), self.settings.n_epochs)
        checksum = zlib.crc32(repr((mine, self.facts["data"])).encode())
        try:
            if workers.highest(checksum) != -workers.highest(-checksum):
                raise InputError("The workers differ in their settings or data; give all the same.")
            with StopOnSignal() as stop:
                self.scores.context = stop.at_once
                return self._lead(stop) if workers.is_chief else self._follow(stop)
        except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
            raise ConnectionError("Another worker is gone. Start all again to resume") from error

    def _compiled_before(self, gan: LAlphaGAN, known: DataFacts, reuse: Reuse) -> LAlphaGAN:
        """Return an earlier run's GAN in the state of this one, if its steps are the same."""
        if parts.parse(self.settings.architecture):  # It may depend on the seed beyond its weights.
            return gan
        key = self.settings.compiled() | known | self.settings.code()
        if (earlier := reuse.latest("gan", key, lambda: gan)) is not gan:
            earlier.copy_state(gan)
        return earlier

    def _follow(self, stop: StopOnSignal) -> Summary:
        """Train beside the chief, and touch no file."""
        if self.gan.workers.highest(False):
            return {"status": "collapsed", "reason": "in an earlier run"}
        return self._fit(stop, [])

    def _lead(self, stop: StopOnSignal) -> Summary:
        folder = self.folder
        with lock(folder.path):
            # Again, since another process may have begun a run here in the meantime.
            folder.require_compatible(self.settings, self.facts)
            before = folder.stored() or {"epochs": 0}
            if self.gan.workers.highest(before.get("status") == "collapsed"):
                return before | {"settings": self.settings.saved_form()}  # It would do so again.
            if before["epochs"] and not folder.checkpoint.exists():
                raise InputError(
                    f"{folder.checkpoint} is missing, so the run cannot go on after epoch "
                    f"{before['epochs']}. Put it back, or choose another `out_dir`."
                )
            epochs = max(self.settings.n_epochs, before["epochs"])
            self.settings = dataclasses.replace(self.settings, n_epochs=epochs)
            logging.getLogger(__name__).info(self.describe())
            return self._fit_and_record(stop)

    def _fit_and_record(self, stop: StopOnSignal) -> Summary:
        folder = self.folder
        checkpoint = callbacks.Checkpoint(folder.checkpoint, self.scores.every)
        records = Records(folder, self.settings, checkpoint, self.facts)
        pictures = callbacks.Samples(
            folder.samples,
            self.scores.every,
            self.data.images,
            keep_points=self.settings.dataset not in BUILT_IN,
            columns=self.data.columns,
        )
        vitals = callbacks.Vitals(self.data.images, self.scores.every)
        minutes = self.settings.max_minutes
        deadline = self._began + 60 * (minutes or math.inf)
        budget = pacing.Budget(deadline, self.scores, checkpoint) if minutes else None
        forecast = Forecast(self.scores, deadline)
        writers = [forecast, self.scores, vitals, pictures, progress.Stamp("score_seconds")]
        writers += KeepGenerators(folder, self.settings.keep_every), checkpoint, records
        if self.settings.tensorboard:
            writers.append(progress.TensorBoard(folder))
        report = progress.Progress(self.board.protocols, forecast, records)
        try:
            with contextlib.closing(report):
                ending = self._fit(stop, [*writers, report], budget)
            records.finish()
        except OSError as error:
            with contextlib.suppress(OSError):  # The disk may have no room even for this.
                records.write_summary("interrupted", str(error))
            raise
        summary = records.write_summary(ending["status"], ending["reason"])
        report.conclude()
        return summary

    def _fit(
        self,
        stop: StopOnSignal,
        more: list[keras.callbacks.Callback],
        budget: pacing.Budget | None = None,
    ) -> Summary:
        pace: list[keras.callbacks.Callback] = [budget] if budget else []
        if steps := self.settings.lr_decay_steps:
            batches, rates = steps * self.gan.d_steps, (self.settings.dis_lr, self.settings.gen_lr)
            share = budget.share if budget else lambda: self.gan.steps.numpy() / batches
            pace.append(pacing.Decay(rates, share))
        try:
            self.gan.fit(
                self.data.images,
                self.data.labels,
                batch_size=self.settings.batch_size,
                epochs=self.settings.n_epochs,
                steps_per_epoch=self.settings.steps_per_epoch,
                verbose=0,
                callbacks=[
                    stop,
                    *pace,
                    progress.Stamp("train_seconds"),
                    callbacks.StopOnCollapse(),
                    *more,
                ],
            )
        except callbacks.CollapseError as error:
            return {"status": "collapsed", "reason": str(error)}
        except Interrupted as error:
            return {"status": "interrupted", "reason": str(error)}
        return {"status": "finished", "reason": None}
