# Any image with Python 3.11 or newer and its venv module will do as the base.
ARG BASE=python:3.13-slim

FROM ${BASE} AS base
ENV PATH=/opt/fitline/bin:$PATH \
    FITLINE_CACHE_DIR=/opt/fitline/kernels \
    FITLINE_PORTABLE_KERNELS=1 \
    MPLCONFIGDIR=/tmp/matplotlib \
    PYTHONDONTWRITEBYTECODE=1

FROM base AS build
# EXTRAS=dask adds the cluster's scheduler and workers.
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python3 -m venv /opt/fitline \
 && pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}" \
 && python -c "from fitline.pipeline.warming import warm_up; warm_up()" \
 && chmod -R a+rX /opt/fitline

FROM base
COPY --from=build /opt/fitline /opt/fitline
USER 10001:10001
# Uploads are spooled here, so the rest of the file system can be read-only.
VOLUME /tmp
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["fitline", "serve", "--host", "0.0.0.0"]
