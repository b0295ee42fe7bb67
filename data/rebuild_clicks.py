"""Rebuild clicks.txt, a synthetic click log: 3,000 rows, no header, 33 columns split by `|`.

Each row is one advert shown to one visitor. The eight lists are comma-separated and may be empty;
no other cell is ever empty. A list of decimals has one value for each item of the list before it.

     0 request_id        text, unused          17 item_id           text
     1 user_id           text                  18 category          text
     2 age               whole number          19 brand             text
     3 member            text                  20 price             decimal
     4 region            text                  21 discount          decimal
     5 postcode          text, as 01234        22 rating            decimal
     6 device            text                  23 reviews           whole number
     7 browser           text                  24 tags              list of text
     8 network           text                  25 tag_scores        list of decimals
     9 hour              whole number          26 position          whole number
    10 weekday           text                  27 page              text
    11 interests         list of text          28 advertiser        text
    12 interest_weights  list of decimals      29 bid               decimal
    13 history           list of text          30 past_click_rate   decimal
    14 dwell_times       list of decimals      31 basket            list of text
    15 query             list of text          32 timestamp         whole number
    16 clicked           the label, 0 or 1

A click is likelier when `category` is among the `interests`, when `tags` holds "sale" or
"free_shipping", when `query` holds "buy" or "cheap", and with a low `position`, a high `discount`
and a high `past_click_rate`. The other columns are noise.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

ROWS = 3000
CATEGORIES = ["books", "garden", "music", "sport", "toys", "travel"]
TAGS = ["sale", "free_shipping", "new", "eco", "gift", "bundle", "premium", "local"]
WORDS = ["buy", "cheap", "best", "review", "how", "used", "kids", "large", "red", "repair"]
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
MONDAY = 1704067200  # 2024-01-01 00:00 UTC

random = np.random.RandomState(0)  # a stream that NumPy never changes


def some(choices: Sequence[str], most: int) -> list[str]:
    return list(random.choice(choices, random.randint(most + 1), replace=False))


def items(count: int) -> list[str]:
    return [f"i{number}" for number in random.randint(200, size=count)]


def joined(values: np.ndarray, digits: int) -> str:
    return ",".join(f"{value:.{digits}f}" for value in values)


def row(number: int) -> list[object]:
    interests, tags, query = some(CATEGORIES, 4), some(TAGS, 4), some(WORDS, 3)
    history = items(min(random.geometric(0.16) - 1, 40))
    category, position = random.choice(CATEGORIES), random.randint(1, 9)
    discount, past_click_rate = random.choice([0, 0, 0.1, 0.25, 0.5]), random.beta(2, 5)
    seconds = number * 200 + random.randint(200)
    odds = (
        -4.2
        + 3.0 * (category in interests)
        + 2.4 * ("sale" in tags)
        + 1.5 * ("free_shipping" in tags)
        + 2.0 * ("buy" in query or "cheap" in query)
        - 0.5 * (position - 1)
        + 4.0 * discount
        + 5.0 * past_click_rate
    )
    return [
        f"r{number:05}",
        f"u{random.randint(500)}",
        random.randint(18, 80),
        random.choice(["guest", "basic", "plus"]),
        random.choice(["north", "south", "east", "west"]),
        f"{random.randint(40) * 617 + 1234:05}",
        random.choice(["phone", "tablet", "desktop"]),
        random.choice(["chrome", "firefox", "safari"]),
        random.choice(["wifi", "mobile", "wired"]),
        seconds // 3600 % 24,
        WEEKDAYS[seconds // 86400],
        ",".join(interests),
        joined(random.uniform(0.05, 1, len(interests)), 2),
        ",".join(history),
        joined(random.exponential(8, len(history)) * (random.rand(len(history)) > 0.15), 1),
        ",".join(query),
        int(random.rand() < 1 / (1 + np.exp(-odds))),
        items(1)[0],
        category,
        f"b{random.randint(30)}",
        f"{random.lognormal(3, 0.8):.2f}",
        f"{discount:.2f}",
        f"{random.uniform(1, 5):.1f}",
        random.geometric(0.01),
        ",".join(tags),
        joined(random.uniform(0.05, 1, len(tags)), 2),
        position,
        random.choice(["home", "search", "product"]),
        f"a{random.randint(20)}",
        f"{random.uniform(0.05, 2):.2f}",
        f"{past_click_rate:.3f}",
        ",".join(items(random.poisson(0.8))),
        MONDAY + seconds,
    ]


if __name__ == "__main__":
    lines = ("|".join(map(str, row(number))) + "\n" for number in range(ROWS))
    Path(__file__).with_name("clicks.txt").write_bytes("".join(lines).encode())
