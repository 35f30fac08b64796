# Process 1 of a built-in session. It runs before any of the task's code.
# Arguments: `host-is-root` or nothing, and the most bytes of files in memory or nothing.
set -e

# Loopback starts down. Not every host has `ip`, so it is raised through a sysfs of our own, which
# the kernel allows only while the host's is in view.
{ mount -t sysfs sysfs /opt && echo 9 >/opt/class/net/lo/flags && umount /opt; } || ip link set lo up
umount --lazy /sys
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start

# The one user namespace that may still be made is the one below.
echo 1 >/proc/sys/user/max_user_namespaces

if [[ $2 ]]; then
  # Small enough that, when they are full, there is still memory to collect the work.
  mount -o "remount,nosuid,size=$(($2 / 2)),nr_inodes=32k" tmpfs /dev
  mount -o "remount,nosuid,nodev,size=$(($2 / 8)),nr_inodes=8k" tmpfs /etc
  # System V memory then lasts only while it is attached. Before Linux 5.19 only the host's root may say so.
  { echo 1 >/proc/sys/kernel/shm_rmid_forced; } 2>/dev/null || true
fi

{
  # It names the keys of the user who started the sandbox.
  [[ ! -e /proc/keys ]] || echo "/dev/null /proc/keys none bind"
  # The host's root owns these, and needs no capability to write to them.
  if [[ $1 == host-is-root ]]; then
    for path in /proc/{acpi,asound,bus,driver,dynamic_debug,fs,irq,scsi,sys,sysrq-trigger}; do
      [[ ! -e $path ]] || echo "$path $path none bind,ro"
    done
  fi
} >/etc/fstab
mount --all
[[ $1 != host-is-root ]] || mount -o remount,bind,ro /dev/tty

# Commands join a second user namespace, which descriptor 9 keeps. They are root there, but it owns
# neither the mounts nor the network, so they can undo none of the above. Nor can they trace this
# process, which stays outside it and has no seccomp filter.
read -r holder < <(exec unshare --user --map-root-user bash -c 'echo $$; exec sleep 600')
exec 9<"/proc/$holder/ns/user"
kill -KILL "$holder"
wait "$holder" 2>/dev/null || true

# With SIGCHLD ignored, the kernel reaps orphans. By the time that `cat` echoes the host's first
# line it has loaded all its libraries, so nothing that the task writes can become part of it.
trap '' CHLD
exec setsid cat
