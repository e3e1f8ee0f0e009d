"""Prints the seconds and the best accuracy of GridSearchCV on the default grid: tuning_fit.py FILE

It gets all cores, a 2000 MB cache, and dense rows that are scaled once beforehand, which is less
work than scaling each fold. Its workers start before the clock. The refit is timed, as ours is.
"""

import json
import sys

from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from harness import load, repeat, timed

GRID = {"C": [2.0**k for k in range(-5, 16, 2)], "gamma": [2.0**k for k in range(-15, 4, 2)]}


def main() -> None:
    x, y = load(sys.argv[1])
    x = minmax_scale(x.toarray(), feature_range=(-1, 1))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    GridSearchCV(SVC(), {"C": [1]}, cv=folds, n_jobs=-1).fit(x, y)
    search = GridSearchCV(SVC(cache_size=2000), GRID, cv=folds, n_jobs=-1)
    seconds, _ = repeat(lambda: timed(lambda: search.fit(x, y)))
    print(json.dumps([seconds, search.best_score_]))


if __name__ == "__main__":
    main()
