"""Small problems for import and export."""

import numpy as np
import pandas as pd


def numbers(classes=3, rows=150, seed=0):
    """Overlapping classes in columns of unlike scales; a continuous target if `classes` is 0."""
    generator = np.random.default_rng(seed)
    codes = generator.integers(classes or 3, size=rows)
    X = generator.normal(size=(rows, 4)) + np.eye(5, 4)[codes] * 1.5
    y = 10 * codes - 7 if classes else 50 * np.sin(X[:, 0]) + 20 * X[:, 1] + 300
    return X * [1, 2, 0.5, 1] + [0, 1, 0, -1], y


def table(rows=200, seed=0):
    """Categories that differ only in case or padding, or that look like missing values, and real gaps."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"row {i}" for i in range(rows)],
            "plan": generator.choice(
                ["Basic", "basic", " Gold", "?", "rare"], rows, p=[0.3, 0.3, 0.2, 0.18, 0.02]
            ),
            "age": generator.normal(40, 10, rows),
            "zone": generator.integers(1, 4, rows),
            "spend": generator.lognormal(5, 1, rows),
            "member": generator.random(rows) < 0.5,
        }
    )
    score = (
        (frame.age - 40) / 10 + (frame.plan == "basic") - (frame.plan == "?") + frame.zone / 2 + frame.member
    )
    frame.loc[::9, "age"] = np.nan
    frame.loc[::13, "plan"] = np.nan
    return frame, np.array(["leave", "stay", "upgrade"])[np.digitize(score, [1, 2])]
