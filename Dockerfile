# Builds from a checkout, or from an unpacked Linux release, which has the binary already.
FROM golang:1.26 AS build
ARG VERSION=dev
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    if [ -f go.mod ]; then make build VERSION="$VERSION" BINARY=escrowmq LINKFLAGS='-s -w'; fi
RUN ./escrowmq version || { echo "Build from the release for linux-$(go env GOARCH), or from a checkout." >&2; exit 1; }
RUN mkdir -p /volume/escrowmq

FROM scratch
COPY --from=build /src/escrowmq /usr/local/bin/escrowmq
COPY --from=build /src/*LICENSE* /usr/share/doc/escrowmq/
COPY --from=build --chown=65532:65532 /volume/ /var/lib/
USER 65532:65532

# The store and the accounts file are under HOME by default, so a mounted broker.conf can still name others.
# A published port does not reach a container's loopback. So a server starts only once "user add NAME --admin"
# has made accounts on the volume, or allowAnonymous is set.
ENV PATH=/usr/local/bin HOME=/var/lib/escrowmq ESCROWMQ_bindAddress=0.0.0.0
WORKDIR /var/lib/escrowmq
VOLUME /var/lib/escrowmq
EXPOSE 9876 10911 10912 8080 5557
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m CMD ["escrowmq", "health"]
ENTRYPOINT ["escrowmq"]
CMD ["serve"]
