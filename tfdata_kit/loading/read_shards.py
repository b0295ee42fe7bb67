"""The road that TFRecords take through `read`: open, take the census, number and shape."""

from dataclasses import replace

from . import beside
from .choice import Choice
from .extent import Extent
from .find.find import Source
from .log import Log
from .options import Options
from .shards import selection
from .shards.shards import Shards
from .shards.shards_as_asked import as_asked
from .shards.tfrecords import ShardOpener
from .tables.census import Census
from .tables.settle import classes_of


def read_shards(
    source: Source, choice: Choice, options: Options, extent: Extent, log: Log, census: Census
) -> dict[str, Shards]:
    opener = ShardOpener(source, choice.parts + choice.not_asked, options, extent, log)
    census.is_complete = opener.is_complete
    # By their files, since the splits that are dealt from the same ones open them only once.
    opened = {}
    for parts in {tuple(group.parts): None for group in choice.groups.values()}:
        opened[parts] = selection.with_label(opener.open(list(parts), log), options, parts[0].path)
    log.stop_at_damage(sum(shards.records for shards in opened.values()))

    # The records are read only if something depends on what they hold.
    needs_classes = not options.like and (extent.checksums or options.as_supervised)
    needs_classes &= any(map(_has_unknown_classes, opened.values()))
    if needs_classes or choice.dealt or census.exclusion.names:
        opened = {parts: selection.take_census(opened[parts], options, census) for parts in opened}
    label = beside.label_of_every_split(source, options, census) if needs_classes else None

    by_split = {}
    for name, group in choice.groups.items():
        shards, where = opened[tuple(group.parts)], group.parts[0].path
        dealer = census.dealer
        dealt = filter(dealer.deals, group.parts)
        shards = shards.without((part, dealer.rows_outside(part, group.splits)) for part in dealt)
        if label and _has_unknown_classes(shards):
            shards = replace(shards, text_classes=classes_of(label) or None)
        shards = _with_label_as_asked(shards, options, log)
        log.stop_at_damage(shards.records)
        if shards.records:
            by_split[name] = as_asked(shards, options, opener.byte_sizes, where, log)
    if not by_split:
        raise log.no_rows_error(choice.parts[0].path)
    log.left_out([name for name in choice.groups if name not in by_split], "split", "with no rows")
    return by_split


def _has_unknown_classes(shards: Shards) -> bool:
    return shards.plan.has_text_label and not shards.text_classes


def _with_label_as_asked(shards: Shards, options: Options, log: Log) -> Shards:
    """Numbered as `like=` has it, or ready to be trained on."""
    if options.like and options.like.class_names:
        return selection.with_class_numbers(shards, options.like.class_names, log)
    label = shards.plan.label
    if not (options.as_supervised and label):
        return shards
    if shards.plan.has_text_label:
        return selection.with_class_numbers(shards, shards.text_classes or [], log)
    column = shards.plan.by_name[label]
    is_float = column.dtype.startswith("float") and not column.shape
    return selection.without_missing_labels(shards, label, log) if is_float else shards
