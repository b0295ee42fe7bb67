"""Rebuild trips.csv, the synthetic and deliberately messy bicycle-hire table of lab 4.

It looks like three spreadsheet exports pasted together, each sorted by `late`: a BOM, CRLF,
semicolons, decimal commas, a title and a header for each export, empty rows, rows exported twice,
several spellings of the same thing, and notes that hold a semicolon or a line break.
"""

import csv
from pathlib import Path

import numpy as np

HEADER = ["trip", "station", "km", "extras", "note", "late"]
MONTHS = ["March", "April", "May"]
TRIPS_A_MONTH = 200
EXTRAS = ["helmet", "basket", "lock", "child seat"]
NOTES = ["flat tyre; walked back", 'bell says "thunk"', "left at the café\nkey returned"]

random = np.random.RandomState(0)  # a stream that NumPy never changes


def trip(number: int) -> list[str]:
    km = random.gamma(2, 2.5)
    chosen = random.choice(EXTRAS, random.randint(4), replace=False)
    extras = [extra.title() if random.rand() < 0.2 else extra for extra in chosen]
    is_late = random.rand() < km / 15
    return [
        str(20_240_000_001 + number),
        f"{random.randint(25) * 53 + 7:04}",
        random.choice(["", "n/a"]) if random.rand() < 0.1 else f"{km:.1f}".replace(".", ","),
        random.choice(["|", " | "]).join(extras),
        random.choice(NOTES) if random.rand() < 0.08 else "",
        random.choice(["yes", "Yes", "Y"] if is_late else ["no", "No", "N"]),
    ]


def main() -> None:
    path = Path(__file__).with_name("trips.csv")
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        carried: list[list[str]] = []
        for n, month in enumerate(MONTHS):
            trips = [trip(n * TRIPS_A_MONTH + k) for k in range(TRIPS_A_MONTH)]
            writer.writerows([[f"Bicycle hire (synthetic data): {month}"], HEADER])
            writer.writerows(sorted(carried + trips, key=lambda row: row[-1][0].lower()))
            writer.writerows([[""] * len(HEADER), []])
            carried = trips[-4:]  # trips at the end of a month are in the next export too


if __name__ == "__main__":
    main()
