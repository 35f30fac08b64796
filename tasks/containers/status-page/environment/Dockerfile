# Any image with bash and python3 will do.
ARG BASE=benchproof-base:bookworm
FROM $BASE
COPY . /environment
RUN bash /environment/setup.sh
WORKDIR /app
