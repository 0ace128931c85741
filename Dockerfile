# One image for the service, the command line and the Argo CD sidecar. See docs/deployment.md.
FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -ldflags="-s -w -X main.version=$VERSION" -o /out/driftlens ./cmd/driftlens

FROM alpine:3.22
# Argo CD wants its sidecars to run as 999, and ssh wants that user in /etc/passwd. Alpine has taken the group 999.
# A mounted checkout belongs to some other user, which Git refuses without safe.directory.
RUN apk add --no-cache ca-certificates git openssh-client-default tini \
 && addgroup -S -g 10001 driftlens \
 && adduser -S -u 999 -G driftlens -h /home/driftlens -s /bin/sh driftlens \
 && mkdir /data \
 && chown driftlens:driftlens /data \
 && git config --system --add safe.directory '*'
COPY --from=build /out/driftlens /usr/local/bin/driftlens
COPY deploy/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
USER 999:10001
WORKDIR /home/driftlens
EXPOSE 8080
# tini reaps what a cancelled git leaves behind.
ENTRYPOINT ["/sbin/tini", "--", "/usr/local/bin/driftlens"]
CMD ["--help"]
