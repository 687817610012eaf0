# The exec zone's image: set-up and the check run here. Add your project's toolchain. It needs nothing of
# bulkhead's, and its USER, ENTRYPOINT and VOLUME lines would be passed over.
#
#   podman build -t localhost/exec -f deploy/containers/exec.Containerfile deploy/containers
ARG BASE=docker.io/library/debian:12-slim
FROM ${BASE}

ARG PACKAGES="build-essential python3 python3-venv"
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl git ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
