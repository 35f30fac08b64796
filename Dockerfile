# The hub and the grader. Task code never runs in this image: graders hand it to Kubernetes or Docker.
ARG BUILDER=rust:1-bookworm
ARG BASE=debian:bookworm-slim

FROM $BUILDER AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package benchproof-cli

FROM $BASE
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/benchproof /usr/local/bin/
RUN install -d -o 10000 -g 10000 /data
USER 10000:10000
ENV BENCHPROOF_HOME=/data
ENTRYPOINT ["benchproof"]
