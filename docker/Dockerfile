# The CPU image, or with --build-arg DEVICE=gpu the GPU image. Build from the repository's root.
ARG DEVICE=cpu
ARG MODEL=dinov2-siglip2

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
RUN pip install . && sh docker/install-gpu-onnxruntime.sh pip
# So that its graph is baked in too. At run time, the setting chooses.
ENV KENSHOT_GPU_RUNTIME=onnxruntime

FROM install-${DEVICE} AS prepared
ARG MODEL
# A folder of your own is only there once it is mounted, so the first start prepares it.
RUN mkdir -p "$KENSHOT_CACHE_DIR" && case "$MODEL" in */*) ;; *) kenshot prepare --model "$MODEL" ;; esac

FROM base
ARG MODEL
# `tag --xmp` reads photos with exiftool.
RUN apt-get update && apt-get install --yes --no-install-recommends libimage-exiftool-perl tini && \
    rm -r /var/lib/apt/lists/*
RUN useradd --system --uid 10001 --create-home kenshot && install -d -o kenshot /data
COPY LICENSE /opt/kenshot/
COPY --from=prepared /opt/kenshot/venv /opt/kenshot/venv
# Writable, because a processor unlike the builder's may need another quantisation.
COPY --from=prepared --chown=kenshot /opt/kenshot/cache /opt/kenshot/cache
ENV KENSHOT_HOST=0.0.0.0 \
    KENSHOT_DATA_DIR=/data \
    KENSHOT_MODEL=$MODEL
USER 10001
# For the text half, fetched when words are first used. A new volume takes its folder's owner.
RUN mkdir -p $HF_HOME/assets/kenshot/words
VOLUME /data $HF_HOME/assets/kenshot/words
EXPOSE 8000
# A model that is not in the image is fetched and prepared before the port opens.
HEALTHCHECK --interval=10s --timeout=8s --start-period=600s \
    CMD python -c "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', os.getenv('KENSHOT_PORT', 8000)); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"
# A first process ignores SIGTERM unless it handles it, as only a started service does.
ENTRYPOINT ["tini", "--", "kenshot"]
CMD ["serve"]
