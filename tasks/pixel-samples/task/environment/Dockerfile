# Most samples also need Pillow; some need NumPy, matplotlib, rsvg-convert or ImageMagick.
ARG BASE=benchproof-base:bookworm
FROM $BASE
COPY . /environment
RUN bash /environment/setup.sh
WORKDIR /workspace
