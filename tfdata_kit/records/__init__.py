"""TFRecord files: reading them, building Examples, and finding out what they hold.

`framing` reads the records, and `by_feature` takes them apart. From those, `survey` adds up a
`summary` of each feature and infers the `specs` that parse them. `explain` checks a user's spec.
"""
