"""The services that a team would build by hand. This file runs in the peers' environment, not in ours.

`python flask_peers.py FOLDER` fits the models of one workload; gunicorn loads one of the factories.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import orjson
from flask import Flask, Response, request


def empty(folder: str) -> Flask:
    """The ceiling for any Flask service: it reads the body, and neither parses nor predicts."""
    app = Flask(__name__)

    @app.post("/predict")
    def predict() -> Response:
        request.get_data()
        return Response(b'{"predictions":[]}', content_type="application/json")

    return app


def onnx_runtime(folder: str) -> Flask:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(f"{folder}/model.onnx", providers=["CPUExecutionProvider"])
    return _service(lambda rows: session.run(["label"], {"X": rows})[0])


def intelex(folder: str) -> Flask:
    return _service(joblib.load(f"{folder}/intelex.joblib").predict)


def _service(model: Callable[[np.ndarray], np.ndarray]) -> Flask:
    app = Flask(__name__)

    @app.post("/predict")
    def predict() -> Response:
        rows = np.array(orjson.loads(request.get_data())["instances"], np.float32)
        body = orjson.dumps(
            {"predictions": np.ascontiguousarray(model(rows))}, option=orjson.OPT_SERIALIZE_NUMPY
        )
        return Response(body, content_type="application/json")

    return app


def fit(folder: Path) -> None:
    from skl2onnx import to_onnx
    from sklearn.svm import SVC
    from sklearnex.svm import SVC as IntelexSVC

    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    params = json.loads((folder / "params.json").read_text()) | {"cache_size": 2000}
    joblib.dump(IntelexSVC(**params).fit(X.astype(np.float32), y), folder / "intelex.joblib")
    fitted = SVC(**params, decision_function_shape="ovo").fit(X, y)  # "ovo" spares ONNX the other shape
    graph = to_onnx(fitted, X[:1].astype(np.float32), options={"zipmap": False})
    (folder / "model.onnx").write_bytes(graph.SerializeToString())
    joblib.dump(fitted, folder / "model.joblib")


if __name__ == "__main__":
    fit(Path(sys.argv[1]))
