# Any Debian-like image with Python 3.11 or newer and its venv module will do.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY svmcore svmcore
COPY service service
# The libraries' tests, headers and cloud clients are never used.
RUN python3 -m venv /opt/svmserve \
 && /opt/svmserve/bin/pip install --no-cache-dir --constraint constraints.txt . \
 && /opt/svmserve/bin/pip uninstall --yes pip setuptools \
 && cd /opt/svmserve/lib/python3*/site-packages \
 && find numba numpy pandas pyarrow scipy sklearn -type d -name tests -prune -exec rm -r {} + \
 && rm -rf onnx/backend/test simdjson/simdjson.* pyarrow/include \
    pyarrow/*flight* pyarrow/*arrow_azure* pyarrow/*arrow_gcs* pyarrow/*arrow_s3*

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin svmserve \
 && install -d -o svmserve -g svmserve /data /var/cache/svmserve
COPY --from=build /opt/svmserve /opt/svmserve
ENV PATH=/opt/svmserve/bin:/usr/local/bin:/usr/bin:/bin \
    SVMSERVE_HOME=/data \
    SVMSERVE_HOST=0.0.0.0 \
    SVMSERVE_SAGEMAKER_DIR=/opt/ml/model \
    SVMSERVE_CACHE_DIR=/var/cache/svmserve
USER 10001:10001
WORKDIR /data
# The machine code serves hosts with this one's model of processor. Others compile at their first start.
RUN python -m service.warmup
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=3m \
    CMD ["python", "-I", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('SVMSERVE_PORT', 8000))); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["svmserve"]
CMD ["serve", "--create-key"]
