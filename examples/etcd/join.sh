#!/bin/bash
# Adds this host to the cluster that $seed is in. It joins as a learner, which
# has no vote, so a join that fails costs the cluster nothing and can be run again.
set -euo pipefail
# shellcheck source=/dev/null
. /etc/default/etcd
export ETCDCTL_ENDPOINTS="http://${seed:?}:${client_port:?}"
peer=$ETCD_INITIAL_ADVERTISE_PEER_URLS

own_id() { etcdctl member list | awk -F ', ' -v peer="$peer" '$4 == peer { print $1 }'; }

# etcd refuses a change of members for some seconds after the last one.
patiently() { until "$@"; do sleep 1; done; }

# A member at this address is this host before it was rebuilt, or an earlier try.
id=$(own_id)
if [ -n "$id" ]; then patiently etcdctl member remove "$id"; fi
service etcd stop
rm -rf "$ETCD_DATA_DIR"

patiently etcdctl member add "$ETCD_NAME" --learner --peer-urls "$peer" | grep ^ETCD_INITIAL_CLUSTER= >>/etc/default/etcd
service etcd start
id=$(own_id)
patiently etcdctl member promote "$id"
touch /var/lib/etcd/joined
