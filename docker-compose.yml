# The whole stack. docs/operations.md says how to make the secrets, which have no defaults.
name: shark

x-shark: &shark
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    gateway: {condition: service_healthy}

# A variable without a value is passed on from .env. If it is not set there, it keeps SHARK's default.
x-stores: &stores
  SHARK_DATABASE_URL: ${SHARK_DATABASE_URL:-postgresql://shark:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres:5432/shark}
  SHARK_DATABASE_TIMEOUT_SECONDS:
  SHARK_BLOB_URL: ${SHARK_BLOB_URL:-s3://shark}
  SHARK_LOG_LEVEL:
  AWS_ENDPOINT: ${AWS_ENDPOINT:-http://gateway:8333}
  AWS_ALLOW_HTTP: ${AWS_ALLOW_HTTP:-true}
  AWS_REGION:
  AWS_READ_TIMEOUT:
  # The keys have other names in .env, so that those of the shell that runs Compose stay out of the containers.
  AWS_ACCESS_KEY_ID: &s3-key-id ${S3_KEY_ID:-shark}
  AWS_SECRET_ACCESS_KEY: &s3-secret ${S3_SECRET:?set S3_SECRET}

x-jobs: &jobs
  <<: *stores
  SHARK_BROKER_URL: ${SHARK_BROKER_URL:-redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD}@redis:6379/0}
  SHARK_WORKERS:
  SHARK_LEASE_SECONDS:
  SHARK_RECONCILE_SECONDS:
  SHARK_MAX_CRASHES:
  SHARK_MAX_EXPIRIES:
  SHARK_MAX_UNFINISHED_JOBS:
  SHARK_SOURCE_ALLOW:
  SHARK_SERIES_JOBS:
  SHARK_RETENTION_DAYS:
  SHARK_MAX_JOB_MEMORY_BYTES:
  SHARK_SHARD_BYTES:
  SHARK_MAX_FILE_BYTES:
  SHARK_MAX_PREDICT_BYTES:
  SHARK_MAX_INLINE_BYTES:
  SHARK_MAX_COLUMNS:
  SHARK_MAX_JSON_DEPTH:
  SHARK_MAX_K:
  POLARS_MAX_THREADS:

x-often: &often {interval: 5s, timeout: 5s, retries: 12, start_period: 30s}

services:
  api:
    <<: *shark
    command: [shark, serve, --host, 0.0.0.0]
    environment:
      <<: *jobs
      SHARK_API_KEYS: ${SHARK_API_KEYS:?set SHARK_API_KEYS to name:key}
      SHARK_ALLOW_UNAUTHENTICATED:
      SHARK_ALLOWED_HOSTS:
      SHARK_PUBLIC_URL:
      SHARK_WEBHOOK_ALLOW:
      SHARK_WEBHOOK_SECRET:
      SHARK_WEBHOOK_SECRETS:
      SHARK_REQUEST_MEMORY_BYTES:
      SHARK_AIDES:
      SHARK_REQUEST_SECONDS:
    ports:
      - ${SHARK_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *shark
    command: [shark, worker]
    environment: *jobs
    healthcheck:
      <<: *often
      interval: 30s
      timeout: 20s
      test: [CMD, shark, worker, --check]

  migrate:
    build: .
    command: [shark, migrate]
    environment: *stores
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: shark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, shark]

  redis:  # it carries only wake-ups, so it keeps nothing on disk
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD}
    healthcheck:
      <<: *often
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]

  # SeaweedFS opens a gRPC port, which asks for no keys, on every address where it serves S3. So it has no
  # network, and the gateway leads to its S3 socket alone.
  s3:
    image: chrislusf/seaweedfs:4.18
    network_mode: none
    restart: unless-stopped
    command: [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.telemetry=false,
              -master.volumeSizeLimitMB=1024, -volume.max=0, -volume.preStopSeconds=0,
              -s3, -s3.localSocket=/data/s3.sock, -s3.port.iceberg=0]
    environment:
      AWS_ACCESS_KEY_ID: *s3-key-id
      AWS_SECRET_ACCESS_KEY: *s3-secret
    volumes: [s3:/data]
    healthcheck:
      <<: *often
      test: [CMD, curl, -fsS, "http://127.0.0.1:8333/healthz"]

  gateway:
    image: alpine/socat:1.8.0.3
    restart: unless-stopped
    command: ["TCP-LISTEN:8333,bind=0.0.0.0,fork,reuseaddr,nodelay,backlog=256", "UNIX-CONNECT:/data/s3.sock"]
    volumes: ["s3:/data:ro"]
    depends_on:
      s3: {condition: service_healthy}
    healthcheck:
      <<: *often
      test: [CMD, socat, -u, /dev/null, "TCP:127.0.0.1:8333"]

volumes:
  postgres:
  s3:
