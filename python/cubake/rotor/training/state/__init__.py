"""What a layer remembers outside its weights and buffers, and how it is turned back."""

from .snapshot import State
from .variables import Variables, is_installed

__all__ = ["State", "Variables", "is_installed"]
