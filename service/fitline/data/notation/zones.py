"""Time zones, by IANA name or as a fixed offset such as -07:00."""

import numpy as np
from numpy.typing import NDArray

from fitline.errors import InputError, quote

VARIOUS = "various zones"  # of a column whose offsets differ, as they do across summer time
_UTC = {"", "UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"}


def is_utc(zone: str) -> bool:
    return zone in _UTC


def of_offset(minutes: int) -> str:
    hours, rest = divmod(abs(minutes), 60)
    return f"{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}" if minutes else "UTC"


def to_utc(times: NDArray[np.int64], valid: NDArray[np.bool_], zone: str) -> NDArray[np.int64]:
    """From seconds on the zone's own clocks."""
    import pyarrow as pa  # slow to import
    import pyarrow.compute as pc

    local = pa.array(np.where(valid, times, 0).view("M8[s]"))
    try:
        early, late = (
            pc.assume_timezone(local, zone, ambiguous=choice, nonexistent=choice).view(pa.int64())
            for choice in ("earliest", "latest")
        )
    except pa.ArrowException:
        detail = f"{quote(zone)} is not a time zone. Give a name such as Europe/Paris, or -07:00."
        raise InputError("invalid_option", detail, "time_zone") from None
    if (doubtful := early.to_numpy() != late.to_numpy()).any():
        time = times[doubtful][0].view("M8[s]")
        detail = f"The clocks of {zone} changed at {time}, so that time came twice or never."
        remedy = "Write each time's offset, or set time_zone to a fixed one."
        raise InputError("ambiguous_format", f"{detail} {remedy}", "time_zone")
    return early.to_numpy()


def local(times: NDArray[np.datetime64], zone: str) -> NDArray[np.datetime64]:
    """What the zone's clocks showed."""
    if is_utc(zone):
        return times
    if zone == VARIOUS:
        detail = "The times have different offsets, so a calendar term cannot tell their zone."
        remedy = "Set time_zone to its name, such as Europe/Paris."
        raise InputError("ambiguous_format", f"{detail} {remedy}", "time_zone")
    import pyarrow as pa  # slow to import
    import pyarrow.compute as pc

    try:
        return pc.local_timestamp(
            pa.array(times.astype("M8[s]")).cast(pa.timestamp("s", zone))
        ).to_numpy()
    except pa.ArrowException:
        raise InputError(
            "invalid_value", f"{quote(zone)} is not a time zone.", "time_zone"
        ) from None
