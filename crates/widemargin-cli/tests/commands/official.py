"""svm-train and svm-predict -b 1 for one-class models, from the package libsvm-official.

official.py svm-train OPTIONS DATA MODEL
official.py svm-predict -b 1 DATA MODEL OUTPUT
"""

import sys
from pathlib import Path

from libsvm import svmutil


def train(*arguments):
    *options, data, model = arguments
    y, x = svmutil.svm_read_problem(data)
    svmutil.svm_save_model(model, svmutil.svm_train(y, x, " ".join(options)))


def predict(*arguments):
    *options, data, model, output = arguments
    y, x = svmutil.svm_read_problem(data)
    labels, _, chances = svmutil.svm_predict(y, x, svmutil.svm_load_model(model), " ".join(options))
    rows = (f"{label:g} {p:g} {q:g}\n" for label, (p, q) in zip(labels, chances, strict=True))
    Path(output).write_text("label normal outlier\n" + "".join(rows))


{"svm-train": train, "svm-predict": predict}[sys.argv[1]](*sys.argv[2:])
