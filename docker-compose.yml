# docker compose up
#   The API on 127.0.0.1:8000 and a training worker. The log shows a command that gets a prediction.
# docker compose --profile cluster up cluster-api cluster-worker
#   Two APIs, on ports 8001 and 8002, and two workers, with the queue in PostgreSQL.
name: svmserve

x-svmserve: &svmserve
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *svmserve
  command: worker
  cpu_shares: 2  # priorities inside a container mean nothing to the container beside it
  healthcheck: {disable: true}

x-cluster: &cluster
  profiles: [cluster]
  environment:
    SVMSERVE_DATABASE_URL: postgresql://svmserve@localhost/svmserve?host=/var/run/postgresql
  volumes: ["cluster-home:/data", "postgres-socket:/var/run/postgresql"]
  depends_on:
    postgres: {condition: service_healthy}
  deploy: {replicas: 2}

services:
  api:
    <<: *svmserve
    command: serve --no-trainer --create-key --demo
    environment:
      SVMSERVE_DEMO_KEY_READER: docker compose exec -T api cat
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["home:/data"]

  worker:
    <<: *worker
    volumes: ["home:/data"]

  cluster-api:
    <<: [*svmserve, *cluster]
    command: serve --no-trainer --create-key
    ports: ["127.0.0.1:8001-8002:8000"]

  cluster-worker:
    <<: [*worker, *cluster]

  # Reached only through its socket's volume, so there is no password to keep.
  postgres:
    profiles: [cluster]
    image: docker.io/library/postgres:15
    restart: unless-stopped
    network_mode: none
    environment: {POSTGRES_USER: svmserve, POSTGRES_HOST_AUTH_METHOD: trust}
    volumes: ["postgres-data:/var/lib/postgresql/data", "postgres-socket:/var/run/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=svmserve]
      interval: 2s
      retries: 30

volumes:
  home:
  cluster-home:
  postgres-data:
  postgres-socket:
