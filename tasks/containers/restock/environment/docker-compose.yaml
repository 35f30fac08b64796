services:
  main:
    depends_on:
      stock:
        condition: service_healthy

  stock:
    build: ./stock
    command: python3 /environment/server.py
    cpus: 0.25
    mem_limit: 256m
    expose:
      - "8000"
    healthcheck:
      test: ["CMD", "bash", "-c", ": </dev/tcp/127.0.0.1/8000"]
      interval: 2s
      retries: 15
