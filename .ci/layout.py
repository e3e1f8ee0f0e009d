"""Checks that each source folder is short enough to read, and that its imports run one way.

An import ties two entries of the deepest folder that holds both files. So two folders may not
import from each other, even where no two files do. A re-export counts as the item's own file.
A call to a method whose `impl` is in another file needs no import, so the check does not see it.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

MAX_ENTRIES = 15

# The segments of a Rust path. A module's path starts below the crate's root.
Segments = tuple[str, ...]


def code_of(file: Path) -> str:
    """The file without its strings, comments and unit tests, which may name anything."""
    code = re.sub(r"""'\\?"'|"(\\.|[^"\\])*"|//[^\n]*""", "", file.read_text(), flags=re.DOTALL)
    return re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", code)[0]


def use_paths(tree: str) -> Iterator[tuple[str, Segments]]:
    """Each name that a `use` binds, with its path: `a::{b, c as d}` binds b and d."""
    prefixes: list[Segments] = [()]
    for text, end in re.findall(r"([^{},]*)([{},]|$)", tree):
        path, _, alias = text.strip().partition(" as ")
        segments = prefixes[-1] + tuple(s for s in path.split("::") if s)
        if end == "{":
            prefixes.append(segments)
        elif path:
            segments = segments[:-1] if path == "self" else segments
            yield alias or segments[-1], segments
        if end == "}":
            prefixes.pop()


class Crate:
    """The modules under one `src`, and the paths that each of them names."""

    def __init__(self, src: Path) -> None:
        self.files: dict[Segments, Path] = {}
        self.items: dict[Segments, set[str]] = {}
        self.bindings: dict[Segments, dict[str, Segments]] = {}
        self.paths: dict[Segments, list[Segments]] = {}
        for file in sorted(src.rglob("*.rs")):
            module = file.relative_to(src).with_suffix("").parts
            if module[-1] == "mod" or module in [("lib",), ("main",)]:
                module = module[:-1]
            code = code_of(file)
            uses = [u for tree in re.findall(r"\buse ([^;]+);", code) for u in use_paths(tree)]
            inline = re.findall(r"\b\w+(?:::\w+)+", re.sub(r"\buse [^;]+;|\(in \S+\)", "", code))
            self.files[module] = file
            self.items[module] = set(re.findall(r"\b(?:enum|struct|trait) (\w+)", code))
            self.bindings[module] = dict(uses)
            self.paths[module] = [path for _, path in uses] + [tuple(p.split("::")) for p in inline]

    def home(self, module: Segments, path: Segments) -> Segments | None:
        """The module that defines `path`, as `module` writes it, or None for another crate's."""
        for at, segment in enumerate(path):
            if segment == "crate":
                module = ()
            elif segment == "super":
                module = module[:-1]
            elif (*module, segment) in self.files:
                module = (*module, segment)
            elif segment in self.items[module]:
                return module
            elif (bound := self.bindings[module].get(segment)) and bound[0] != segment:
                return self.home(module, bound + path[at + 1 :])
            elif segment != "self":
                # An item that a macro defines lives where its path ends.
                return module if at else None
        return module

    def imports(self) -> Iterator[tuple[Path, Path]]:
        """Each file, with each other file that it imports from."""
        for module, paths in self.paths.items():
            for home in {self.home(module, path) for path in paths} - {module}:
                if home is not None:
                    yield self.files[module], self.files[home]


def faults(src: Path) -> Iterator[str]:
    """What is wrong with the layout of one crate."""
    for folder in [src, *(p for p in sorted(src.rglob("*")) if p.is_dir())]:
        if (count := len(list(folder.iterdir()))) > MAX_ENTRIES:
            yield f"{folder} has {count} entries, and may have {MAX_ENTRIES}"

    order: TopologicalSorter[Path] = TopologicalSorter()
    causes: dict[tuple[Path, Path], set[str]] = defaultdict(set)
    for user, source in Crate(src).imports():
        user_entry, source_entry = entry_apart(user, source), entry_apart(source, user)
        order.add(source_entry, user_entry)
        causes[user_entry, source_entry].add(f"\n  {user} imports from {source}")
    try:
        order.prepare()
    except CycleError as error:
        circle = error.args[1]
        steps = (min(causes[step]) for step in zip(circle, circle[1:], strict=False))
        yield "imports run in a circle:" + "".join(steps)


def entry_apart(file: Path, other: Path) -> Path:
    """The widest folder that holds `file` and not `other`, or else `file` itself."""
    return next(p for p in [*reversed(file.parents), file] if not other.is_relative_to(p))


if __name__ == "__main__":
    root = Path(__file__).resolve().parent.parent
    sources = [*sorted(root.glob("crates/*/src")), root / "benches/layers", root / "benches/timer"]
    sys.exit("\n".join(fault for src in sources for fault in faults(src)) or None)
