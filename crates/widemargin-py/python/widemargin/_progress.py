"""The bars that `verbose` shows. As plain text, they suit both terminals and notebooks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

# Takes the share of the work that is done, and the KKT violation if that is known.
Show = Callable[[float, float | None], None]

SHARE = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
COUNT = "{desc}: {n:.0f} fits, {elapsed}{postfix}"


@contextmanager
def fit_bar(name: str, is_shown: bool) -> Iterator[Show | None]:
    if not is_shown:
        yield None
        return
    with tqdm(desc=name, total=1, bar_format=SHARE) as bar:

        def show(share: float, violation: float | None) -> None:
            bar.n = max(bar.n, share)
            bar.set_postfix_str("" if violation is None else f"KKT violation {violation:.1e}")

        yield show
        show(1, None)


class SearchBar:
    """Counts a search's fits, of a total that a climb does not know, and shows the best score."""

    def __init__(self, name: str, fits: int | None) -> None:
        self._bar = tqdm(desc=name, total=fits, bar_format=SHARE if fits else COUNT)
        self._done = 0

    def part_of(self, fits: int) -> Show:
        """Shows the progress within the next `fits`."""
        return lambda share, _: self._move(self._done + share * fits)

    def add(self, fits: int, best: float | None) -> None:
        self._done += fits
        self._bar.set_postfix_str("" if best is None else f"best score {best:.5g}", refresh=False)
        self._move(self._done)

    def _move(self, fits: float) -> None:
        self._bar.n = fits
        self._bar.refresh()

    def close(self) -> None:
        self._bar.close()
