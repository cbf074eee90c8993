"""The shapes of arrows between points of a lattice, such that each has a head of its own.

Points are complex numbers, in units of the lattice. An arrow starts and ends at a *port*, on a small circle
around its point. The ports of a point are moved apart along that circle until they have room, and the arrows
follow. So two arrows between the same points lie side by side, and no tail leads on from another's head.
"""

from __future__ import annotations

from cmath import phase, rect
from collections.abc import Sequence
from dataclasses import dataclass
from math import copysign, gcd, tau
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_RADIUS = 0.2
#: The angles that a head and a tail take up on the circle.
_HEAD_ROOM, _TAIL_ROOM = 0.76, 0.3
#: A head that is turned further than this from its point would leave its room.
_MAX_TURN = 0.45
#: The corners of a head that ends at 0 and points along the real axis.
_HEAD = np.array([0, -0.17 + 0.058j, -0.17 - 0.058j])
#: How far an arrow bends to go round a point in its way, and how much more in each further lane.
_DETOUR, _LANE = 0.45, 0.06
_SEGMENTS = 12


class Arrow(NamedTuple):
    """Arrows between the same two points differ in their `lane`, a small number."""

    start: complex
    stop: complex
    lane: int


class Shape(NamedTuple):
    """The points of a line that ends at the base of a triangle, and the corners of that, its tip first."""

    shaft: NDArray[np.complex128]
    head: NDArray[np.complex128]


@dataclass
class _Port:
    angle: float
    room: float
    #: Orders ports of one angle. It has opposite signs at an arrow's two ends, so that no lanes cross.
    rank: int
    #: Below 1 where the circle is too crowded for heads of the full size.
    scale: float = 1


def shapes(arrows: Sequence[Arrow]) -> list[Shape]:
    ports: dict[complex, list[_Port]] = {}
    ends = []
    for arrow in arrows:
        control = (arrow.start + arrow.stop) / 2 + _bend(arrow)
        rank = arrow.lane + 1
        tail = _Port(_angle(control - arrow.start), _TAIL_ROOM, rank)
        head = _Port(_angle(control - arrow.stop), _HEAD_ROOM, -rank)
        ports.setdefault(arrow.start, []).append(tail)
        ports.setdefault(arrow.stop, []).append(head)
        ends.append((tail, head))
    for around in ports.values():
        _spread(around)
    return [_shape(arrow, tail, head) for arrow, (tail, head) in zip(arrows, ends, strict=True)]


def _angle(direction: complex) -> float:
    """Rounded, so that equal directions have equal angles."""
    return round(phase(direction) % tau, 9)


def _bend(arrow: Arrow) -> complex:
    """How far the control point of its curve lies from the middle of the straight line."""
    chord = arrow.stop - arrow.start
    if gcd(round(chord.real), round(chord.imag)) == 1:
        return 0
    side = copysign(1, arrow.lane - 0.5)
    return 1j * side * chord / abs(chord) * (_DETOUR + _LANE * arrow.lane)


def _spread(ports: list[_Port]) -> None:
    """Move the ports of one point apart, in their order and by as little as will do."""
    ports.sort(key=lambda port: (port.angle, port.rank))
    angles = np.array([port.angle for port in ports])
    # The circle is cut open in the middle of its widest gap.
    gaps = np.diff(angles, prepend=angles[-1] - tau)
    first = int(gaps.argmax())
    cut = angles[first] - gaps[first] / 2
    ordered = ports[first:] + ports[:first]
    wanted = np.array([(port.angle - cut) % tau for port in ordered])
    rooms = np.array([port.room for port in ordered])
    scale = min(1.0, tau / rooms.sum())
    packed = scale * (rooms.cumsum() - rooms / 2)
    # Ports have room exactly if their shifts from the packed places never fall, and stay within the slack.
    shifts = wanted - packed
    rising = (np.maximum.accumulate(shifts) + np.minimum.accumulate(shifts[::-1])[::-1]) / 2
    slack = tau - scale * rooms.sum()
    for port, angle in zip(ordered, cut + packed + rising.clip(0, slack), strict=True):
        port.angle, port.scale = angle, scale


def _shape(arrow: Arrow, tail: _Port, head: _Port) -> Shape:
    """A head points at its point, or nearly. So it keeps to its own sector, and meets no other."""
    start = arrow.start + rect(_RADIUS, tail.angle)
    tip = arrow.stop + rect(_RADIUS, head.angle)
    inward = -rect(1, head.angle)
    control = (start + tip) / 2 + _bend(arrow)
    along = (tip - control) / abs(tip - control)
    if abs(phase(along / inward)) > _MAX_TURN * head.scale:
        along = inward * rect(1, copysign(_MAX_TURN * head.scale, phase(along / inward)))
    corners = tip + _HEAD * head.scale * along
    base = corners[1:].mean()
    t = np.linspace(0, 1, _SEGMENTS)
    control = (start + base) / 2 + _bend(arrow)
    return Shape((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * base, corners)
