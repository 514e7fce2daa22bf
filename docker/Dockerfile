# The CPU image, or with --build-arg DEVICE=gpu the GPU image. Build from the repository's root.
ARG DEVICE=cpu

FROM python:3.11-slim AS base
ENV PATH=/opt/kenshot/venv/bin:$PATH \
    HF_HOME=/opt/kenshot/cache/huggingface \
    KENSHOT_CACHE_DIR=/opt/kenshot/cache

FROM base AS builder
ENV PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/kenshot/venv
WORKDIR /src

# Torch comes before the source, so that a change to the source does not fetch it again.
FROM builder AS install-cpu
COPY docker/install-cpu-torch.sh .
RUN sh install-cpu-torch.sh pip
COPY . .
RUN pip install .

FROM builder AS install-gpu
RUN pip install torch==2.13.0
COPY . .
# The two builds of ONNX Runtime overwrite each other's files.
RUN pip install . && pip uninstall --yes onnxruntime && pip install onnxruntime-gpu
# So that its graph is baked in too. At run time, the setting chooses.
ENV KENSHOT_GPU_RUNTIME=onnxruntime

FROM install-${DEVICE} AS prepared
ARG MODEL=dinov2-small
RUN kenshot prepare --model "$MODEL"

FROM base
ARG MODEL=dinov2-small
RUN useradd --system --uid 10001 --create-home kenshot && install -d -o kenshot /data
COPY --from=prepared /opt/kenshot/venv /opt/kenshot/venv
# Writable, because a processor unlike the builder's may need another quantisation.
COPY --from=prepared --chown=kenshot /opt/kenshot/cache /opt/kenshot/cache
ENV KENSHOT_HOST=0.0.0.0 \
    KENSHOT_DATA_DIR=/data \
    KENSHOT_MODEL=$MODEL
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=120s \
    CMD python -c "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', os.getenv('KENSHOT_PORT', 8000)); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"
ENTRYPOINT ["kenshot"]
CMD ["serve"]
