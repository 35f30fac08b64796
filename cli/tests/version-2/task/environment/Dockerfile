# With setup.sh beside it, this is built only under `--sandbox docker`.
ARG BASE=buildpack-deps:stable-scm
FROM $BASE
COPY . /environment
RUN bash /environment/setup.sh
WORKDIR /app
