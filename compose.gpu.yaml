# docker compose -f compose.yaml -f compose.gpu.yaml up --build
services:
  kenshot:
    image: kenshot-gpu
    build:
      args:
        DEVICE: gpu
    environment:
      KENSHOT_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
