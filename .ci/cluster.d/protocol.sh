# buf accepts the protocol, and grpcurl can use a coordinator with nothing but its access file.

(cd "$ROOT/proto" && buf lint && buf format --diff --exit-code)

start coordinator "$ODESWEEP" coordinator --dir state
eventually is_serving
jq --raw-output .certificate state/access.json >pinned.pem
address="$(jq --raw-output .address state/access.json)"

# call ACCESS-FILE METHOD [REQUEST]. The token stays off the command line.
call() {
  TOKEN="$(jq --raw-output .token "$1")" grpcurl -cacert pinned.pem -servername odesweep \
    -expand-headers -H 'authorization: Bearer ${TOKEN}' -d "${3:-"{}"}" "$address" "$2"
}

call state/access.json list | grep odesweep.v1.WorkerService
call state/access.json grpc.health.v1.Health/Check | jq --exit-status '.status == "SERVING"'
request="$(jq --null-input --rawfile yaml "$SWEEP" '{source: {$yaml}}')"
call state/access.json odesweep.v1.SweepService/Submit "$request" |
  jq --exit-status '.progress.trainings.pending == "2"'

fails call state/worker-access.json odesweep.v1.SweepService/Cancel '{"sweep": "check"}' 2>refusal.log
grep PermissionDenied refusal.log
echo '{"token": "wrong"}' >wrong.json
fails call wrong.json list 2>refusal.log
grep Unauthenticated refusal.log
stop coordinator
