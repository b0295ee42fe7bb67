"""What a pass over TFRecord files found, as plain data.

`survey.Survey` adds the report and the generated code, which are both made from this.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .framing import Damage
from .specs import Parser
from .summary import Summary


@dataclass(frozen=True)
class Shard:
    """One TFRecord file and the number of good records in it."""

    path: Path
    compression: str
    records: int


@dataclass(frozen=True, repr=False)
class SurveyData:
    """The files, their features and damage, and how to parse them."""

    files: list[Shard]
    payload: str  # "Example", "SequenceExample" or "other"
    features: dict[str, Summary]
    feature_lists: dict[str, Summary]
    damage: list[Damage]
    parser: Parser | None  # None when there is nothing to parse
    first_record: bytes  # its first 60 bytes
    complete: bool  # False when `max_records` ended the pass
    # By file, the number of records that have each feature or feature list.
    presence: dict[Path, dict[str, int]] = field(default_factory=dict)
    joined: list[Path] = field(default_factory=list)  # ZLIB files of which TensorFlow reads a part

    @property
    def records(self) -> int:
        """The number of good records."""
        return sum(shard.records for shard in self.files)

    @property
    def compression(self) -> str:
        """One of "", "GZIP" and "ZLIB", or "mixed" when the files differ."""
        found = {shard.compression for shard in self.files}
        return found.pop() if len(found) == 1 else "mixed"

    @property
    def spec(self) -> Any:
        """A parse spec; for SequenceExamples the pair of specs; None for any other payload."""
        if self.parser is None:
            return None if self.payload == "other" else {}
        return self.parser.spec
