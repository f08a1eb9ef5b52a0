"""The reference's numbers: exact times, and splitmix64 as its authors give it."""

from decimal import Decimal
from functools import cache

WORD = 2**64


@cache
def exact(number):
    """The number as it was written, so that three ticks of 0.1 are 0.3."""
    return Decimal(repr(number))


def shown(time):
    """A time as traces hold it, without the last digits, where floats may differ."""
    return round(float(time), 8)


class Stream:
    def __init__(self, seed):
        self.counter = seed
        self.counter = self.bits()

    def bits(self):
        self.counter = z = (self.counter + 0x9E3779B97F4A7C15) % WORD
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % WORD
        z = (z ^ z >> 27) * 0x94D049BB133111EB % WORD
        return z ^ z >> 31

    def draw(self):
        return (self.bits() >> 11) / 2**53
