FROM benchproof-base:bookworm
COPY . /environment
RUN bash /environment/setup.sh
WORKDIR /app
