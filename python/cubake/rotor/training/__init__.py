"""The part of rotor that needs torch: measuring a model, and training it under a plan."""

from .entry import checkpointed, measure

__all__ = ["checkpointed", "measure"]
