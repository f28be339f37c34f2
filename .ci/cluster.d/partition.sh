# Three hosts: this one for the coordinator, and one for each of two workers. The first worker is
# cut off in the middle of a training, and comes back after another has been given it.

for host in 1 2; do
  ip netns add "host$host"
  ip link add "to$host" type veth peer name uplink netns "host$host"
  ip address add "10.77.$host.1/24" dev "to$host"
  ip link set "to$host" up
  ip -netns "host$host" address add "10.77.$host.2/24" dev uplink
  ip -netns "host$host" link set uplink up
  ip -netns "host$host" route add default via "10.77.$host.1"
done

start_worker() {
  start "worker$1" ip netns exec "host$1" "$ODESWEEP" worker --access state/worker-access.json \
    --device cpu --slots 1 --checkpoint-every 0.2 --cache "cache$1"
}

start coordinator "$ODESWEEP" coordinator --dir state --listen 10.77.1.1 --lease 4
eventually is_serving
jq --exit-status .certificate state/worker-access.json
odesweep submit "$SWEEP" --access state/access.json
start_worker 1
eventually is_training

# Packets vanish both ways, so neither end is told.
nft --file - <<'RULES'
table inet partition {
  chain inbound { type filter hook input priority 0; iifname "to1" drop; }
  chain outbound { type filter hook output priority 0; oifname "to1" drop; }
}
RULES
start_worker 2
eventually has_attempt expired
eventually is_finished
nft delete table inet partition

eventually grep 'the lease had already ended' worker1.log
has_undisturbed_results

stop worker2
timeout 180 "$ODESWEEP" submit "$SWEEP" --set name=after --set epochs=2 --access state/access.json --wait
stop worker1
stop coordinator
