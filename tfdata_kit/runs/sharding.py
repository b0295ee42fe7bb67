"""`load`'s first steps, for files that are read apart, as the `shard` run's workers read them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from .. import splits
from ..errors import KitError
from ..loading.log import Log, NoRows
from ..loading.options import Options
from ..loading.plan import Plan
from ..loading.read import plan_of, read
from ..loading.tables.evidence import Evidence, joined
from ..loading.tables.settle import settle


@dataclass(frozen=True)
class Description:
    """One file, read alone. `plan` has the columns that it would have by itself."""

    name: str
    rows: int
    skipped: int
    warnings: list[str]
    plan: Plan
    evidence: Evidence


def splits_of(files: Sequence[str]) -> dict[str, str]:
    """The split that each path or URL is of, by its name or its folder's. No file is opened.

    >>> kit.splits_of(["s3://logs/Training/1.csv", "s3://logs/valid.csv"])
    {'s3://logs/Training/1.csv': 'train', 's3://logs/valid.csv': 'val'}
    """
    paths = {file: PurePath(file) for file in files}
    named = splits.of_files({path.name for path in paths.values()})
    folders = splits.of_folders({path.parent.name for path in paths.values()})
    by_file = {}
    for file, path in paths.items():
        word = named.get(path.name) or folders.get(path.parent.name) or splits.OTHER
        by_file[file] = splits.usual_names([word])[word]
    return by_file


def describe_file(path: str | os.PathLike[str], name: str = "", **options: Any) -> Description:
    """Read one of a table's files, for `settle_types`. The result is small, and can be pickled.

    `options` are those of `load`. Messages call the file `name`, which helps if it is a copy.

    >>> kit.describe_file(kit.sample("val.csv")).rows
    1000
    """
    name = name or str(path)
    try:
        reading = read(path, Options.of(options))
    except NoRows:  # an export in parts often has an empty one
        return Description(name, 0, 0, [f"{name} has no rows."], Plan([]), {})
    except KitError as error:
        raise KitError(str(error).replace(str(path), name)) from None
    [rows], log = reading.splits.values(), reading.log
    said = [*log.warnings, *(damage.message for damage in log.damaged[:3])]
    said = [message.replace(str(path), name) for message in said]
    return Description(name, rows.records, log.skipped, said, rows.plan, reading.evidence)


def settle_types(files: Sequence[Description], like: Any = None) -> Plan:
    """The columns and classes that `load` would give these files together, to pass as `like=`.

    >>> from pathlib import Path
    >>> _ = Path("a.csv").write_text("age\\n31\\n"), Path("b.csv").write_text("age\\n2.5\\n")
    >>> plan = kit.settle_types([kit.describe_file("a.csv"), kit.describe_file("b.csv")])
    >>> kit.load("a.csv", like=plan).element_spec["age"].dtype
    tf.float32
    """
    files = [file for file in files if file.rows]
    if not files:
        raise KitError("None of the files has any rows.")
    first = files[0]
    spelt = {name.casefold(): name for name in first.evidence}
    evidence: Evidence = {}
    for file in files:
        ours, theirs = ({*map(str.casefold, described.plan.by_name)} for described in (first, file))
        if odd := ours ^ theirs:
            raise KitError(
                f"{first.name} and {file.name} differ in their columns: only one has {min(odd)!r}."
            )
        respelt = {spelt.get(name.casefold(), name): seen for name, seen in file.evidence.items()}
        evidence = joined(evidence, respelt, file.name)
    plan = settle(evidence, Options(**first.plan.options), plan_of(like), Log())
    return replace(plan, columns=[plan.by_name[name] for name in first.plan.by_name])
