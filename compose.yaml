name: kenshot

services:
  kenshot:
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        MODEL: &model ${KENSHOT_MODEL:-dinov2-siglip2}
    ports:
      # To publish beyond this machine, set KENSHOT_API_KEYS first.
      - 127.0.0.1:8000:8000
    environment:
      KENSHOT_REDIS_URL: redis://redis:6379/0
      KENSHOT_ALLOW_ANONYMOUS: "true" # Only loopback is published.
      KENSHOT_MODEL: *model
      # These are passed on from the shell or from .env, if they are set there.
      KENSHOT_ACCEPT_DATA_LOSS:
      KENSHOT_ALLOWED_HOSTS:
      KENSHOT_API_KEYS:
      KENSHOT_CORS_ORIGINS:
      KENSHOT_DEVICE:
      KENSHOT_FEATURE_CACHE_BYTES:
      KENSHOT_FETCH_FROM:
      KENSHOT_FETCH_SECONDS:
      KENSHOT_GPU_RUNTIME:
      KENSHOT_LOG_FORMAT:
      KENSHOT_MAX_FILES:
      KENSHOT_MAX_JSON_BYTES:
      KENSHOT_MAX_PICTURE_BYTES:
      KENSHOT_MAX_PIXELS:
      KENSHOT_MAX_REQUEST_BYTES:
      KENSHOT_MAX_SAMPLES:
      KENSHOT_MAX_SUPPORTS:
      KENSHOT_MAX_UNPACKED_BYTES:
      KENSHOT_MAX_UPLOADS:
      KENSHOT_MEMORY_CACHE_BYTES:
      KENSHOT_PICTURE_SECONDS:
      KENSHOT_ROOT_PATH:
      KENSHOT_SHUTDOWN_SECONDS:
      KENSHOT_UPLOAD_SECONDS:
      KENSHOT_WORKERS:
    volumes:
      - words:/opt/kenshot/cache/huggingface/assets/kenshot/words
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s # Requests get 25 s to finish, and closing 4 more.

  redis:
    image: redis:7.4-alpine
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes:
      - episodes:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 120s
    restart: unless-stopped

volumes:
  episodes:
  words:
