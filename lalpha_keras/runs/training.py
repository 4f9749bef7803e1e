"""One training run, from resolved settings to a finished folder."""

import contextlib
import dataclasses
import math
import sys
from typing import Any

from lalpha_keras import callbacks, theory
from lalpha_keras.runs import assembly, curves, progress
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.records import Records
from lalpha_keras.runs.settings import Settings
from lalpha_keras.runs.signals import Interrupted, StopOnSignal


class Training:
    """Everything that a run needs, built and checked without writing anything."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.folder = settings, RunFolder(str(settings.out_dir))
        data = assembly.load_data(settings)
        self.examples = data.images
        self.gan = assembly.build_gan(settings, data.images.shape[1:])
        self.scores = callbacks.Scores(
            data.images,
            str(settings.metrics).split(","),
            settings.eval_every,
            num_images=settings.num_images,
            features=settings.features,
        )
        guarantee = theory.guarantee(
            *assembly.build_losses(settings), bool(settings.non_saturating), bool(settings.l1)
        )
        self.facts: dict[str, Any] = {
            "protocols": self.scores.protocols,
            "guarantee": guarantee.reason,
            "data": {"shape": list(data.images.shape), "fingerprint": data.fingerprint()},
        }
        self.folder.require_compatible(settings, self.facts["data"]["fingerprint"])

    def describe(self) -> str:
        """Say in a few lines what will be trained."""
        settings, gan, (count, *shape) = self.settings, self.gan, self.examples.shape
        steps = settings.steps_per_epoch or math.ceil(count / (settings.batch_size or 1))
        penalty = f" + {gan.gp_coef:g} x gradient penalty" if gan.gp_coef else ""
        scores = [
            f"{curves.label(name, x)} of {x['generated']:,} samples against {x['real']:,} real"
            for name, x in self.scores.protocols.items()
        ]
        lines = {
            "Data": f"{settings.dataset}, {count:,} examples of {'x'.join(map(str, shape))}",
            "Networks": f"{settings.architecture}, with {gan.generator.count_params():,} weights "
            f"in G and {gan.discriminator.count_params():,} in D",
            "Losses": f"D {gan.d_objective}{penalty}; G {gan.g_objective}",
            "Guarantee": self.facts["guarantee"],
            "Training": f"epochs {settings.n_epochs}, {settings.update} steps per epoch {steps:,}, "
            f"batch {settings.batch_size}, seed {settings.seed}",
            "Scores": "; ".join(scores),
            "Folder": self.folder.path,
        }
        return "\n".join(f"{title + ':':11}{text}" for title, text in lines.items())

    def run(self) -> dict[str, Any]:
        """Train, or go on training, and return the summary."""
        with self.folder.locked(), StopOnSignal() as stop:
            # Again, since another process may have begun a run here in the meantime.
            self.folder.require_compatible(self.settings, self.facts["data"]["fingerprint"])
            if self.folder.summary.exists():
                summary = self.folder.read_summary()
                if summary["status"] == "collapsed":  # It would only collapse again.
                    return summary
                epochs = max(self.settings.n_epochs or 0, summary["epochs"])
                self.settings = dataclasses.replace(self.settings, n_epochs=epochs)
            print(self.describe(), file=sys.stderr)
            return self._fit(stop)

    def _fit(self, stop: StopOnSignal) -> dict[str, Any]:
        settings, checkpoint = self.settings, callbacks.Checkpoint(self.folder.checkpoint)
        records = Records(self.folder, settings, checkpoint, self.facts)
        status, reason = "finished", None
        try:
            with contextlib.closing(progress.Progress(self.scores.protocols)) as report:
                self.gan.fit(
                    self.examples,
                    batch_size=settings.batch_size,
                    epochs=settings.n_epochs or 0,
                    steps_per_epoch=settings.steps_per_epoch,
                    verbose=0,
                    callbacks=[
                        stop,
                        progress.Stamp("train_seconds"),
                        callbacks.StopOnCollapse(),
                        self.scores,
                        callbacks.Samples(self.folder.samples, settings.eval_every, self.examples),
                        progress.Stamp("score_seconds"),
                        checkpoint,
                        records,
                        report,
                    ],
                )
        except callbacks.CollapseError as error:
            status, reason = "collapsed", str(error)
        except Interrupted as error:
            status, reason = "interrupted", str(error)
        except OSError as error:
            with contextlib.suppress(OSError):  # The disk may have no room even for this.
                records.write_summary("interrupted", str(error))
            raise
        records.finish()
        return records.write_summary(status, reason)
