# Any image with bash and python3 will do. Give agents one with Pillow, NumPy or a renderer.
ARG BASE=benchproof-base:bookworm
FROM $BASE
COPY . /environment
RUN bash /environment/setup.sh
WORKDIR /workspace
