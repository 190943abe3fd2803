#!/usr/bin/env python3
"""Prints all that one rank publishes, as JSON, with nothing but the standard library.

    read_rank.py /dev/shm/spc_data.n01.demo.0.xml

The descriptor lists every table and field, so this also reads those of later versions.
Values are as the rank stores them: times are in cycles, and the header's `hz` make a second.
docs/format.md says what they mean.
"""

from __future__ import annotations

import json
import mmap
import struct
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


class Rank:
    """A rank's files, mapped read-only. Each method reads the values of that moment."""

    def __init__(self, descriptor: Path) -> None:
        self.xml = ElementTree.parse(descriptor).getroot()
        # The data file lies beside the descriptor, also when both have been copied elsewhere.
        name = Path(self.xml.findtext("filename", "")).name
        with open(descriptor.parent / name, "rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.tables = {table.attrib["name"]: table for table in self.xml.findall("table")}

    def unpack(self, code: str, offset: int, count: int = 1) -> list[Any]:
        return list(struct.unpack_from(f"={count}{code}", self.data, offset))

    def counters(self) -> dict[str, dict[str, Any]]:
        """The classic block, which is all that Open MPI's own files have, and those after it."""
        counters = {}
        for counter in self.xml.findall("counter") + self.xml.findall("extra_counter"):
            value, rules, bins = (
                int(counter.findtext(tag, ""))
                for tag in ("value_offset", "rules_offset", "bin_offset")
            )
            found = {"value": self.unpack("q", value)[0]}
            if rules >= 0:
                count = self.unpack("i", rules)[0]
                found["rules"] = self.unpack("i", rules, count)
                found["bins"] = self.unpack("q", bins, count)
            counters[counter.findtext("name", "")] = found
        return counters

    def text(self, word: int) -> str:
        start = int(self.tables["text"].attrib["offset"]) + ((word & 0xFFFFFFFF) >> 12)
        return self.data[start : start + (word & 0xFFF)].decode(errors="replace")

    def row(self, layout: Element, offset: int) -> dict[str, Any]:
        row = {}
        for field in layout.findall("field"):
            kind, count = field.attrib["type"], int(field.get("count", "1"))
            code = "d" if kind == "float" else "Q"
            values = self.unpack(code, offset + int(field.attrib["offset"]), count)
            if kind == "text":
                values = [self.text(word) for word in values]
            row[field.attrib["name"]] = values if count > 1 else values[0]
        return row

    def header(self) -> dict[str, Any]:
        header = self.xml.find("header")
        return {} if header is None else self.row(header, int(header.attrib["offset"]))

    def table(self, name: str) -> list[dict[str, Any]]:
        table = self.tables[name]
        offset, stride, used_offset = (
            int(table.attrib[key]) for key in ("offset", "stride", "used_offset")
        )
        used = self.unpack("Q", used_offset)[0]
        return [self.row(table, offset + index * stride) for index in range(used)]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} DESCRIPTOR")
    try:
        rank = Rank(Path(sys.argv[1]))
        tables = {name: rank.table(name) for name in rank.tables if name != "text"}
        everything = {"header": rank.header(), "counters": rank.counters(), "tables": tables}
    except (OSError, ValueError, ElementTree.ParseError, struct.error) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
    print(json.dumps(everything, indent=2))


if __name__ == "__main__":
    main()
