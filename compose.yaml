name: kenshot

services:
  kenshot:
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        MODEL: ${KENSHOT_MODEL:-dinov2-small}
    ports:
      # To publish beyond this machine, set KENSHOT_API_KEYS first.
      - 127.0.0.1:8000:8000
    environment:
      KENSHOT_REDIS_URL: redis://redis:6379/0
      KENSHOT_ALLOW_ANONYMOUS: "true" # Only loopback is published.
      KENSHOT_API_KEYS: ${KENSHOT_API_KEYS:-}
      KENSHOT_ALLOWED_HOSTS: ${KENSHOT_ALLOWED_HOSTS:-}
      KENSHOT_CORS_ORIGINS: ${KENSHOT_CORS_ORIGINS:-}
      KENSHOT_ROOT_PATH: ${KENSHOT_ROOT_PATH:-}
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
