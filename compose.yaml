# docker compose up                  the service, on 127.0.0.1:8000
# docker compose --profile dask up   also a Dask cluster behind /fit/dataset: see docs/cluster.md
x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-dask: &dask
  <<: *hardened
  profiles: [dask]
  build: { context: ., args: { EXTRAS: dask } }
  volumes: ["${DATA:-./examples}:/data:ro"]
  networks: [cluster]

services:
  fitline:
    <<: *hardened
    build: .
    ports: ["127.0.0.1:8000:8000"]
    environment: [FITLINE_API_KEY]
    cpus: 2
    mem_limit: 4g
    stop_grace_period: 335s  # the queue's wait and the deadline, so that work in flight can finish

  datasets:
    <<: *dask
    ports: ["127.0.0.1:8001:8000"]
    networks: [default, cluster]
    environment:
      - FITLINE_API_KEY  # required: without it this service refuses to start
      - FITLINE_DATA_ROOT=/data
      - FITLINE_SCHEDULER=tcp://scheduler:8786

  scheduler:
    <<: *dask
    command: [dask, scheduler, --no-dashboard]
    healthcheck: { disable: true }

  worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, 1GiB, --no-dashboard]
    healthcheck: { disable: true }
    deploy: { replicas: 2 }

networks:
  cluster:
    internal: true  # whoever reaches Dask's ports can run code on it
