# A real API server accepts the manifests, under the strictest Pod Security level. With no kubelet
# no pod runs, so the containers' commands are run here, on the Secrets as the server holds them.

openssl genrsa -out accounts.key 2048
token="$(openssl rand -hex 16)"
echo "$token,admin,admin,system:masters" >tokens.csv
start etcd etcd --data-dir etcd --unsafe-no-fsync
start apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certificates \
  --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
  --service-cluster-ip-range=10.77.0.0/24 --token-auth-file=tokens.csv --authorization-mode=RBAC \
  --service-account-issuer=https://localhost --service-account-key-file=accounts.key \
  --service-account-signing-key-file=accounts.key
export KUBECONFIG="$PWD/kubeconfig"
jq --null-input --arg token "$token" '{
  apiVersion: "v1", kind: "Config", "current-context": "check",
  clusters: [{name: "check", cluster: {
    server: "https://127.0.0.1:6443", "certificate-authority": "certificates/apiserver.crt"}}],
  users: [{name: "check", user: {$token}}],
  contexts: [{name: "check", context: {cluster: "check", user: "check"}}]
}' >kubeconfig
eventually kubectl get --raw /readyz

strictly=(--validate=strict --warnings-as-errors)
for namespace in launched without-gpus kustomized; do
  kubectl create namespace "$namespace"
  kubectl label namespace "$namespace" pod-security.kubernetes.io/{enforce,warn}=restricted
done
launch() { odesweep launch kubernetes --dir ours "${@:2}" -- "--namespace=$1" "${strictly[@]}"; }
launch launched --image odesweep:1 --workers 3
launch launched --image odesweep:2 --workers 5 --gpus 2
launch without-gpus --image odesweep:1 --gpus 0
launch kustomized --secrets-only
kubectl apply --kustomize "$ROOT/deploy/kubernetes" --namespace=kustomized "${strictly[@]}"

get() { kubectl get --namespace=launched --output=json "$1" | jq --raw-output --exit-status "$2"; }
get deployment/odesweep-worker '.spec.replicas == 5'

# run_pod WORKLOAD SECRET FILE: its container's command, with this folder as the root.
run_pod() {
  mkdir --parents "$2/etc/odesweep"
  get "secret/$2" ".data[\"$3\"] | @base64d" >"$2/etc/odesweep/$3"
  get "$1" '.spec.template.spec.containers[0].args[]' | sed "s|=/|=$2/|" >"$2/arguments"
  mapfile -t arguments <"$2/arguments"
  start "$2" "$ODESWEEP" "${arguments[@]}"
}
run_pod statefulset/odesweep-coordinator odesweep-coordinator credentials.json
run_pod deployment/odesweep-worker odesweep-worker access.json
eventually odesweep status --access ours/access.json
timeout 180 "$ODESWEEP" submit "$SWEEP" --set epochs=2 --access ours/access.json --wait

stop odesweep-worker
stop odesweep-coordinator
