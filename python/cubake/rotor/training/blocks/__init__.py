"""Plans any model that is mostly a chain of blocks. Its own forward runs, once in a step."""

from .arguments import Arguments
from .measuring import measure_blocks
from .model import layout_of, planned_twin, without_plan

__all__ = ["Arguments", "layout_of", "measure_blocks", "planned_twin", "without_plan"]
