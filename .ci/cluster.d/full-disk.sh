# The coordinator's disk fills up in the middle of a sweep, and later has room again.

mkdir state
mount --types tmpfs --options size=64m tmpfs state
start coordinator "$ODESWEEP" coordinator --dir state
eventually is_serving
odesweep submit "$SWEEP" --access state/access.json
start worker "$ODESWEEP" worker --access state/worker-access.json --device cpu --slots 1
eventually is_training

fails dd if=/dev/zero of=state/ballast bs=4k
fails ended coordinator
grep 'disk is full' coordinator.log
rm state/ballast

start coordinator "$ODESWEEP" coordinator --dir state
eventually is_finished
has_undisturbed_results
stop worker
stop coordinator
