"""A small table such as people have, the files that it is saved as, and training without a server."""

import csv
import io
import json
from datetime import date, timedelta

import numpy as np
from sklearn.datasets import dump_svmlight_file

from service import training
from service.datasets import Datasets
from service.registry import Promotion, Registry
from service.settings import Settings
from service.training.pipeline import train_on

INPUTS = ["age", "spend", "plan", "joined"]


def customers(rows=120, seed=0):
    """Records in which the young, and those on the basic plan, tend to leave. Every 15th age is missing."""
    generator = np.random.default_rng(seed)
    records = []
    for i in range(rows):
        age, plan = int(generator.integers(18, 80)), str(generator.choice(["basic", "plus", "très grand"]))
        leaves = age + generator.normal(0, 4) < (60 if plan == "basic" else 35)
        records.append(
            {
                "id": 1000 + i,
                "age": None if i % 15 == 7 else age,
                "spend": round(float(generator.normal(900, 700)), 2),
                "plan": plan,
                "joined": str(date(2021, 1, 1) + timedelta(days=int(generator.integers(1000)))),
                "note": f"call {i}, said {generator.integers(10**6)}",
                "churn": "leave" if leaves else "stay",
            }
        )
    return records


def as_csv(records, separator=",", header=True, cell=lambda name, value: value):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows([records[0]] if header else [])
    writer.writerows([cell(name, value) for name, value in record.items()] for record in records)
    return text.getvalue().encode()


def as_npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def as_svmlight(X, y, zero_based=False):
    file = io.BytesIO()
    dump_svmlight_file(X, y, file, zero_based=zero_based)
    return file.getvalue()


def sparse_rows(X):
    return [{"indices": np.flatnonzero(row).tolist(), "values": row[row != 0].tolist()} for row in X]


class Workshop:
    """Does what the service does with uploads and jobs, without the queue."""

    def __init__(self, home, **settings):
        self.settings = Settings(home=home, **settings)

    def upload(self, content):
        def save(path):
            path.write_bytes(content)

        return Datasets(self.settings).add(save).info

    def accept(self, file=None, test=None, **job):
        for field, content in (("dataset", file), ("test_dataset", test)):
            if content is not None:
                job[field] = self.upload(content).id
        body = json.dumps({"model": "m"} | job, default=lambda array: array.tolist())
        return training.accept(body.encode(), self.settings)

    def train(self, file=None, test=None, **job):
        """The model as it is read back from its artifact."""
        submission, registry = self.accept(file, test, **job), Registry(self.settings)
        spec, model = submission.spec, train_on(submission, self.settings)
        number = registry.publish(spec.model, model, Promotion.for_model(model, spec.alias, spec.force))
        return registry.load(f"{spec.model}/versions/{number}").model

    def report(self, file=None, test=None, **job):
        return self.train(file, test, **job).metadata["report"]
