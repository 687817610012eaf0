# shellcheck shell=bash
# Kubernetes' control plane on loopback, with its files in the current folder. The caller has network and pid
# namespaces of its own, which is what ends the servers.

# start_control_plane CONTROLLERS [KUBE-APISERVER OPTION...]
start_control_plane() {
  local token
  export KUBECONFIG=$PWD/kubeconfig
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  openssl genrsa -out accounts.pem 2048 2>/dev/null
  etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380 >etcd.log 2>&1 &
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --endpoint-reconciler-type none --cert-dir certs --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-key-file accounts.pem --service-account-signing-key-file accounts.pem \
    --service-account-issuer https://127.0.0.1 --service-cluster-ip-range 10.0.0.0/24 "${@:2}" >apiserver.log 2>&1 &
  {
    kubectl config set-cluster test --server https://127.0.0.1:6443 --certificate-authority certs/apiserver.crt
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test
  } >/dev/null
  eventually kubectl get --raw /readyz
  kube-controller-manager --kubeconfig "$KUBECONFIG" --controllers "serviceaccount-controller,$1" \
    --leader-elect=false --secure-port 0 >controller.log 2>&1 &
  eventually kubectl get serviceaccount default
  kubectl version
}

# apply NAME applies NAME.json.
apply() {
  kubectl apply --server-side --validate=strict --warnings-as-errors --filename "$1.json" >/dev/null
}

# pods JOB INDEX [KUBECTL OPTION...]
pods() {
  kubectl get pods --output name --selector "job-name=$1,batch.kubernetes.io/job-completion-index=$2" "${@:3}"
}

# pod_in_phase JOB INDEX PHASE fails if there is none.
pod_in_phase() {
  pods "$1" "$2" --field-selector "status.phase=$3" | grep .
}

job_field() {
  kubectl get job "$1" --output "jsonpath={$2}"
}

# make_secret BULKHEAD follows the manual, and leaves the public key in fleet.pem.
make_secret() {
  BULKHEAD_STATE_DIR=fleet-key "$1" key >fleet.pem
  echo made-up-provider-key >api-key.txt
  kubectl create secret generic bulkhead --from-file=fleet-key/signing-key.pem \
    --from-file=ANTHROPIC_API_KEY=api-key.txt >/dev/null
}
