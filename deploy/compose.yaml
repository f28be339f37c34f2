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
    restart: unless-stopped

  worker:
    image: odesweep
    pull_policy: never
    depends_on: [coordinator]
    command: worker --access /volume/state/worker-access.json --cache /cache
    volumes:
      # This shows the worker all of the state. On another host, give it only worker-access.json.
      - state:/volume:ro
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
