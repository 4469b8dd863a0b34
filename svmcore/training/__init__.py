"""From rows and targets to a Machine: one program for each pair of classes, or else just one.

`examples` prepares the rows, `trainer` puts a kernel on them and assembles the machine, and `pair` or
`batch` solves the programs.
"""

from svmcore.training.examples import Examples
from svmcore.training.plan import Settings
from svmcore.training.trainer import Trainer

__all__ = ["Examples", "Settings", "Trainer"]
