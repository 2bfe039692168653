"""Which build of the engine is installed."""

from pacbench.game.engine import tick

IS_COMPILED = not str(tick.__file__).endswith(".py")
SLOW_JUDGING = (
    "Judging moves is slow on this pure Python engine, as it plays out every exit. "
    "`pip install .` with a C compiler builds the fast one."
)
