# Makes a check's empty namespaces habitable, and holds what the checks share.

SWEEP="$ROOT/.ci/cluster.d/sweep.yaml"
export HOME="$PWD" XDG_CACHE_HOME="$PWD/cache" ODESWEEP_OFFLINE=1
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY ODESWEEP_LOG ODESWEEP_LOG_FORMAT

ip link set lo up
hostname localhost
mount --types tmpfs tmpfs /run
echo '127.0.0.1 localhost odesweep-coordinator' >hosts
mount --bind hosts /etc/hosts

declare -A services=()

# start NAME COMMAND...: runs it in the background, with its output in NAME.log.
start() {
  "${@:2}" >>"$1.log" 2>&1 &
  services[$1]=$!
}

# ended NAME: waits for it, and has its exit code.
ended() {
  local id="${services[$1]}"
  unset "services[$1]"
  eventually has_exited "$id"
  wait "$id"
}

has_exited() { ! kill -0 "$1"; }

stop() {
  kill "${services[$1]}"
  ended "$1"
}

trap 'kill "${services[@]}" 2>/dev/null || true' EXIT
set -o errtrace
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

# eventually COMMAND...: repeats it until it succeeds. Only a check that has failed waits this long.
eventually() {
  local deadline=$((SECONDS + 180))
  until "$@" >attempt.log 2>&1; do
    if ((SECONDS > deadline)); then
      echo "never succeeded: $*" >&2
      exit 1
    fi
    sleep 0.1
  done
}

# fails COMMAND...: `!` would not stop the script.
fails() { if "$@"; then return 1; fi; }

odesweep() { "$ODESWEEP" "$@"; }

# status_is FILTER: asks the coordinator of the folder `state`.
status_is() { odesweep status --access state/access.json --json | jq --exit-status "$1"; }
is_serving() { status_is .; }
is_training() { status_is '.sweeps[0].running[0].fraction > 0'; }
is_finished() { status_is '.sweeps[0].evaluations.pending == 0'; }

# has_attempt ENDING
has_attempt() { odesweep logs check '' --access state/access.json | grep ": $1\$"; }

# Every result and every point of the curves, but for times, memory and counts of attempts.
results() {
  odesweep export check --dir state --format json |
    jq 'map(with_entries(select(.key | test("seconds|memory|attempts") | not)))'
  odesweep export check --dir state --curves | grep --invert-match --extended-regexp 'seconds|memory'
}

has_undisturbed_results() {
  results >results.txt
  cmp results.txt "$WORK/undisturbed/results.txt"
}
