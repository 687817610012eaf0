# shellcheck shell=bash
# A Kubernetes node inside enclosure.sh: containerd, a kubelet, a bridge for the pods and a local volume.

node_address=10.1.0.1
volume=/var/lib/runs

# A node that shared the real machine's root would rewrite its settings.
require_enclosure() {
  local path
  for path in /proc/sys/vm/overcommit_memory /proc/sys/kernel/panic /sys/kernel/mm/transparent_hugepage/enabled \
    /sys/fs/cgroup/memory/memory.limit_in_bytes /dev/kmsg / /etc /opt /tmp /usr /var/tmp; do
    [[ ! -w $path ]] || fail "the enclosure can write to $path"
  done
  expect "the enclosure's interfaces" "$(ls /sys/class/net)" lo
}

start_containerd() {
  # Without an address of its own, a bridge borrows a pod's, and the others lose touch with it when that pod ends.
  ip link add pods address 02:00:00:00:00:01 type bridge
  ip address add "$node_address/24" dev pods
  ip link set pods up
  mkdir cni
  jq --null-input --arg gateway "$node_address" '{cniVersion: "1.0.0", name: "pods", plugins: [{type: "bridge",
    bridge: "pods", ipam: {type: "host-local", subnet: "10.1.0.0/24", gateway: $gateway}}]}' >cni/pods.conflist
  cat >containerd.toml <<CONFIG
version = 3
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "$1"
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
cni = { conf_dir = "$PWD/cni", bin_dirs = ["/usr/lib/cni", "/opt/cni/bin"] }
CONFIG
  containerd --config containerd.toml >containerd.log 2>&1 &
  eventually ctr version
  containerd --version
}

# import_image NAME makes an image of the tar file on standard input. Left to itself it sleeps, so that it can
# also be the one that holds a pod's namespaces.
import_image() {
  mkdir image
  cat >image/layer.tar
  jq --null-input --arg digest "$(openssl sha256 -r image/layer.tar)" --arg architecture "$(dpkg --print-architecture)" \
    '{os: "linux", architecture: $architecture, rootfs: {type: "layers", diff_ids: ["sha256:\($digest[:64])"]},
      config: {User: "1000:1000", Env: ["PATH=/usr/local/bin:/usr/bin:/bin"], Cmd: ["sleep", "infinity"]}}' >image/config.json
  jq --null-input --arg name "$1" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >image/manifest.json
  tar --create --directory image config.json layer.tar manifest.json |
    ctr --namespace k8s.io images import --local - >import.log 2>&1 || fail "containerd refused the image"
  rm -r image
}

# A kubelet takes its pods' ids from those of the user "kubelet", or else from all that there are.
share_out_ids() {
  local count
  read -r _ _ count </proc/self/uid_map
  printf '%s\n' root:x:0:0::/run/home:/bin/sh kubelet:x:999:999::/:/bin/false >passwd
  echo "kubelet:65536:$((count - 65536))" >subids
  mount --bind passwd /etc/passwd
  mount --bind subids /etc/subuid
  mount --bind subids /etc/subgid
}

start_kubelet() {
  share_out_ids
  cat >kubelet.yml <<CONFIG
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
address: $node_address
maxPods: 16
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
resolvConf: ""
volumeStatsAggPeriod: 2s
volumePluginDir: /var/lib/kubelet/volume-plugins
CONFIG
  kubelet --config kubelet.yml --kubeconfig "$KUBECONFIG" --node-ip "$node_address" >kubelet.log 2>&1 &
  kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 >scheduler.log 2>&1 &
  eventually kubectl wait node/node --for condition=Ready --timeout 0
}

# make_claim NAME. The folder is root's, as a new disk is, so it is the kubelet that opens it to the pods.
make_claim() {
  mount --mkdir --types tmpfs --options mode=755 tmpfs "$volume"
  kubectl create --filename - >/dev/null <<MANIFESTS
apiVersion: v1
kind: PersistentVolume
metadata: {name: $1}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: $volume}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: $1}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
MANIFESTS
}

# start_node IMAGE, with the image's files as a tar file on standard input.
start_node() {
  require_enclosure
  start_containerd "$1"
  import_image "$1"
  start_control_plane "$(printf '%s-controller,' job node-lifecycle garbage-collector persistentvolume-binder)pod-garbage-collector-controller" \
    --kubelet-preferred-address-types InternalIP
  start_kubelet
}
