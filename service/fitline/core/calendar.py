"""From the digits of dates to seconds since 1970, on the proleptic Gregorian calendar."""

import numpy as np

from fitline.core.compiled import Flags, Integers, inner, kernel

# Each field's value where it is not written, and its bounds.
FIELDS = {
    "year": (1970, 0, 9999),
    "month": (1, 1, 12),
    "day": (1, 1, 31),
    "hour": (0, 0, 24),
    "minute": (0, 0, 59),
    "second": (0, 0, 60),
    "fraction": (0, 0, 10**9),  # in nanoseconds
    "zone_hours": (0, 0, 23),
    "zone_minutes": (0, 0, 59),
    "quarter": (1, 1, 4),
    "week": (0, 0, 53),  # as ISO 8601 counts them
    "weekday": (1, 1, 7),
    "day_of_year": (1, 1, 366),
}
# A plan has a row for each field: its digits' place, a factor for them or else its value, and its
# bounds. A last row has three choices: the first of the hundred years that two-digit years lie in;
# 1 for AM or 2 for PM; and the sign of the offset from UTC. Each is 0 where it does not apply.
START, STOP, VALUE, LOWEST, HIGHEST = range(5)
CENTURY, HALF, SIGN = range(3)
SECONDS, NANOS, YEAR, MONTH, OFFSET = range(5)  # the rows of the result
NOT_A_TIME = np.iinfo(np.int64).min


@inner
def _days(year: int, month: int) -> int:
    """To the month's first day. Years start in March here, so that a leap day ends one."""
    year, month = year + (month + 9) // 12 - 1, (month + 9) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


@kernel
def read(characters: Flags, plan: Integers, out: Integers) -> None:
    """`characters` are cells of one length, end to end. A cell that is no date is NOT_A_TIME."""
    count, choices = out.shape[1], plan[-1]
    fields, length = np.zeros(len(plan) - 1, np.int64), len(characters) // count
    for i in range(count):
        valid = True
        for k in range(len(fields)):
            value = 0 if plan[k, STOP] else 1
            for at in range(i * length + plan[k, START], i * length + plan[k, STOP]):
                value = 10 * value + characters[at] - 48
            fields[k] = value * plan[k, VALUE]
            valid &= plan[k, LOWEST] <= fields[k] <= plan[k, HIGHEST]
        year, month, day, hour = fields[0], fields[1] + 3 * (fields[9] - 1), fields[2], fields[3]
        out[YEAR, i], out[MONTH, i], out[NANOS, i] = year, month, fields[6]
        if choices[CENTURY]:
            year = choices[CENTURY] + (year - choices[CENTURY]) % 100
        days = _days(year, month) + day - 1
        valid &= days < _days(year, month + 1)
        days += fields[12] - 1
        if fields[10]:  # week 1 holds 4 January, and day 0 was a Thursday
            days += 3 - (days + 6) % 7 + 7 * (fields[10] - 1) + fields[11] - 1
        if choices[HALF]:
            valid &= hour <= 12
            hour = hour % 12 + 12 * (choices[HALF] - 1)
        clock = (hour * 60 + fields[4]) * 60 + fields[5]
        out[OFFSET, i] = choices[SIGN] * (fields[7] * 60 + fields[8])
        seconds = days * 86_400 + clock - 60 * out[OFFSET, i]
        out[SECONDS, i] = seconds if valid and clock <= 86_400 else NOT_A_TIME
