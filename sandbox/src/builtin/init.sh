# Process 1 of a built-in session. It runs before any of the task's code.
set -e

# Loopback starts down. Not every host has `ip`, so it is raised through a sysfs of our own, which
# the kernel allows only while the host's is in view.
{ mount -t sysfs sysfs /opt && echo 9 >/opt/class/net/lo/flags && umount /opt; } || ip link set lo up
umount --lazy /sys
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start

# The one user namespace that may still be made is the one below.
echo 1 >/proc/sys/user/max_user_namespaces

# The host's root owns these, and needs no capability to write to them.
if [[ $1 == host-is-root ]]; then
  for path in /proc/{acpi,asound,bus,driver,dynamic_debug,fs,irq,scsi,sys,sysrq-trigger}; do
    [[ ! -e $path ]] || echo "$path $path none bind,ro"
  done >/etc/fstab
  mount --all
  mount -o remount,bind,ro /dev/tty
fi

# Commands join this second user namespace. They are root there, but it owns neither the mounts nor
# the network, so they can undo none of the above.
exec setsid unshare --user --map-root-user bash -c "echo ready; exec >/dev/null 2>&1; $2"
