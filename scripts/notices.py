#!/usr/bin/env python3
"""Prints the licences of the crates that are linked into spc-top and libspc.so."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"(un)?licen[sc]e|copying|copyright|notice", re.IGNORECASE)
OPENING = """spc's binaries include the crates below, and Rust's standard library, which is
copyright The Rust Project Contributors and under MIT OR Apache-2.0. Their licence
texts follow the list. For a crate that ships none, the standard text applies.
"""


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True, cwd=Path(__file__).parent)


def linked_crates() -> list[dict[str, Any]]:
    options = ["--locked", "--edges=normal,no-proc-macro", "--prefix=none"]
    tree = output("cargo", "tree", *options, "--package=spc-top", "--package=spc-runtime")
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1"))
    foreign = [crate for crate in metadata["packages"] if crate["source"]]
    return [crate for crate in foreign if (crate["name"], crate["version"]) in linked]


def licence_texts(crate: dict[str, Any]) -> set[str]:
    """With those one directory down, where a crate keeps the C library that it builds."""
    root = Path(crate["manifest_path"]).parent
    files = [*root.glob("*"), *root.glob("*/*")]
    files = [file for file in files if file.is_file() and file.suffix != ".rs"]
    found = [file for file in files if LICENCE_FILE.match(str(file.relative_to(root)))]
    found += [file for file in files if file.name == "LICENSE"]
    return {file.read_text(encoding="utf-8").strip() for file in found}


def main() -> None:
    print(OPENING)
    users = defaultdict(list)
    for crate in linked_crates():
        name, texts = f"{crate['name']} {crate['version']}", licence_texts(crate)
        if not crate["license"] and not texts:
            raise SystemExit(f"{name} has no licence")
        authors = f", by {', '.join(crate['authors'])}" if crate["authors"] and not texts else ""
        print(f"{name}: {crate['license'] or 'see below'}{authors}")
        for text in sorted(texts):
            users[text].append(name)
    for text, names in users.items():
        print("", "=" * 80, *names, "=" * 80, "", text, sep="\n")


if __name__ == "__main__":
    main()
