"""What is noted of every record as it is stored, before an option or damage leaves it out.

That is its name, its label and its content. So `exclude=` and damage change no class's number and
no record's split, for tables and for TFRecords alike.
"""

from dataclasses import dataclass, field

import numpy as np

from ..chunks import Chunk, Part
from ..deal import Dealer
from ..exclusion import Exclusion
from ..options import Options
from .evidence import Seen, observe_label


@dataclass
class Census:
    exclusion: Exclusion
    dealer: Dealer
    labels: dict[str, Seen] = field(default_factory=dict)  # by split
    parts: set[Part] = field(default_factory=set)  # that it has seen
    is_complete: bool = True  # no part was left before its end

    def note(self, stored: Chunk, named: Chunk, label: str | None, options: Options) -> np.ndarray:
        """Takes a chunk as stored and as the options name it. Tells which rows are excluded."""
        self.parts.add(named.part)
        if self.dealer.deals(named.part):
            self.dealer.note(stored, named, label, options.decimal)
        if label and not (options.like and label in options.like.by_name):
            self.add_label(named.part.split, observe_label(named, label, options))
        return self.exclusion.among(named)

    def add_label(self, split: str, seen: Seen) -> None:
        self.labels[split] = self.labels[split] + seen if split in self.labels else seen
