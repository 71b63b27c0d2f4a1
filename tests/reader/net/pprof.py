"""Reads profile.proto with nothing of wickprof's, and as strictly as its consumers do."""

import gzip
from collections import defaultdict
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")


class Invalid(Exception):
    pass


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Invalid(complaint)


def varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        require(at < len(data) and shift < 70, "a number is cut short")
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


class Message:
    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list] = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = varint(data, at)
            require(tag & 7 in (0, 2), "a field has an unexpected wire type")
            value, at = varint(data, at)
            if tag & 7 == 2:
                require(at + value <= len(data), "a field is cut short")
                self.fields[tag >> 3].append(data[at : at + value])
                at += value
            else:
                self.fields[tag >> 3].append(value)

    def numbers(self, field: int) -> list[int]:
        found = []
        for item in self.fields[field]:
            if isinstance(item, int):
                found.append(item)
                continue
            at = 0
            while at < len(item):
                value, at = varint(item, at)
                found.append(value)
        return [value - (1 << 64) if value >> 63 else value for value in found]

    def number(self, field: int) -> int:
        return (self.numbers(field) or [0])[-1]

    def messages(self, field: int) -> list["Message"]:
        return [Message(item) for item in self.fields[field]]

    def texts(self, field: int) -> list[str]:
        try:
            return [item.decode() for item in self.fields[field]]
        except UnicodeDecodeError:
            raise Invalid("a string is not UTF-8") from None


@dataclass
class Location:
    address: int
    names: list[str]  # innermost first


@dataclass
class Sample:
    locations: list[Location]  # leaf first
    values: list[int]
    labels: dict[str, str | int]

    @property
    def stack(self) -> list[str]:
        """Function names, root first."""
        return [name for location in self.locations for name in location.names][::-1]


class Profile:
    def __init__(self, data: bytes) -> None:
        plain = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
        top = Message(plain)
        self.size = len(plain)
        self.strings = top.texts(6)
        require(self.strings[:1] == [""], "string 0 is not empty")
        require(len(top.fields[9]) <= 1, "time_nanos is given twice")
        self.types = [self.value_type(item) for item in top.messages(1)]
        require(self.types, "there is no sample type")
        self.period_type = self.value_type((top.messages(11) or [Message(b"")])[0])
        self.time, self.duration, self.period = top.number(9), top.number(10), top.number(12)
        self.comments = [self.text(index) for index in top.numbers(13)]
        self.default_type = self.text(top.number(14))

        mappings, locations, functions = top.messages(3), top.messages(4), top.messages(5)
        for table in mappings, locations, functions:
            ids = [item.number(1) for item in table]
            require(ids == list(range(1, len(ids) + 1)), "ids are not 1..N in order")
        require(all(item.number(2) <= len(mappings) for item in locations), "no such mapping")
        names = [self.text(item.number(2)) for item in functions]
        self.locations = [
            Location(item.number(3), [pick(names, line.number(1)) for line in item.messages(4)])
            for item in locations
        ]
        self.samples = [self.sample(item) for item in top.messages(2)]

    def text(self, index: int) -> str:
        require(0 <= index < len(self.strings), "no such string")
        return self.strings[index]

    def value_type(self, item: Message) -> tuple[str, str]:
        return self.text(item.number(1)), self.text(item.number(2))

    def sample(self, item: Message) -> Sample:
        labels = {
            self.text(label.number(1)): self.text(label.number(2)) or label.number(3)
            for label in item.messages(3)
        }
        require(len(labels) == len(item.fields[3]), "a sample has a label twice")
        require(len(item.numbers(2)) == len(self.types), "a sample has the wrong number of values")
        return Sample([pick(self.locations, id) for id in item.numbers(1)], item.numbers(2), labels)

    def total(self, column: str, function: str | None = None) -> int:
        position = [name for name, _ in self.types].index(column)
        return sum(s.values[position] for s in self.samples if not function or function in s.stack)


def pick(table: list[Item], id: int) -> Item:
    require(1 <= id <= len(table), "an id refers to nothing")
    return table[id - 1]
