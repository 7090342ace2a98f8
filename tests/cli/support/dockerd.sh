#!/usr/bin/env bash
# usage: dockerd.sh ROOT DIR CGROUP
#
# Runs the Docker Engine of the system in ROOT, with its socket and its state in DIR. The caller gives it mount and PID
# namespaces of its own, so that nothing outlasts it.
set -eu
root=$1 dir=$2 cgroup=$3

# Docker enters containers with pivot_root, which does not work inside a plain chroot.
mount --bind "$root" "$root"
for scratch in run tmp mnt; do mount -t tmpfs tmpfs "$root/$scratch"; done
mkdir "$root/mnt/docker" "$root/mnt/old"
mount --bind "$dir" "$root/mnt/docker"
mount -t proc proc "$root/proc"
mount --rbind /sys "$root/sys"
mount --rbind /dev "$root/dev"
cd "$root"
pivot_root . mnt/old
cd /mnt/docker
export PATH=/usr/sbin:/usr/bin
umount --lazy /mnt/old

# Only containerd's store holds images for several platforms.
echo '{ "features": { "containerd-snapshotter": true } }' >daemon.json
exec dockerd --host unix:///mnt/docker/socket --data-root /mnt/docker/state --config-file daemon.json \
  --cgroup-parent "$cgroup" --bridge none --iptables=false --ip-forward=false
