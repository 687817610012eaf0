# The agent zone's image: the agent's program, on top of the exec image. Only --exec and --commands-beside-agent
# need the toolchain here; otherwise BASE may be the same as NODE.
# Never put a key in it. The agent gets a token for its run.
#
#   podman build -t localhost/agent -f deploy/containers/agent.Containerfile deploy/containers
ARG BASE=localhost/exec
# Has Node.js and npm in /usr/local, built for BASE's C library.
ARG NODE=docker.io/library/node:22-bookworm-slim
FROM ${NODE} AS agent

ARG AGENT=@anthropic-ai/claude-code
RUN npm install --global ${AGENT}

FROM ${BASE}
# Outside the home, which zones have their own of, and last on the PATH, so that the project's Node.js wins.
COPY --from=agent /usr/local /opt/agent
ENV PATH=${PATH}:/opt/agent/bin
