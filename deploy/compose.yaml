# A coordinator and a GPU worker on one host.
#
#   ODESWEEP_DATA=/path/to/data docker compose --file deploy/compose.yaml up --build --detach
#   docker compose --file deploy/compose.yaml exec -T coordinator \
#       odesweep submit /dev/stdin --access /volume/state/access.json --wait < sweep.yaml
name: odesweep

services:
  coordinator:
    image: odesweep
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: coordinator --dir /volume/state --data /data --listen 0.0.0.0:7421 --advertise coordinator
    volumes:
      - state:/volume
      - ${ODESWEEP_DATA:-./data}:/data:ro
    healthcheck:
      test: [CMD, test, -e, /volume/state/worker-access.json]
      interval: 5s
    restart: unless-stopped

  worker:
    image: odesweep
    pull_policy: never
    depends_on: {coordinator: {condition: service_healthy}}
    command: worker --access /worker-access.json --cache /cache
    volumes:
      # One file of the state, which needs Docker 26: the rest holds the owner's token and the key.
      - {type: volume, source: state, target: /worker-access.json, read_only: true, volume: {subpath: state/worker-access.json}}
      - cache:/cache
    stop_grace_period: 45s
    restart: unless-stopped
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

volumes:
  state:
  cache:
