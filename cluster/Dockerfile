# From the project's root: docker build -f cluster/Dockerfile -t distsim .
FROM python:3.12-slim

# KubeRay's health probes call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /source/
COPY distsim /source/distsim
RUN pip install --no-cache-dir /source "ray[default]==2.61.0" \
    && useradd --create-home --uid 1000 distsim

USER 1000
WORKDIR /home/distsim
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
CMD ["distsim", "--help"]
