"""A fair contest among losses: each has its learning rate searched, and is then run afresh."""

from lalpha_keras.league.report import write
from lalpha_keras.league.rounds import Unfinished, play
from lalpha_keras.league.tasks import Entrant, Task

__all__ = ["Entrant", "Task", "Unfinished", "play", "write"]
