# The first process of the namespaces. It runs its arguments, and reaps orphans meanwhile.
set -eu

# Show this namespace's network devices, and only the caller's own cgroups.
cgroups=$(awk '$3 ~ /^cgroup2?$/ { print $2, $3, $4 }' /proc/self/mounts)
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
echo "$cgroups" | while read -r dir type options; do
	mkdir -p "$dir"
	mount -t "$type" -o "$options" "$type" "$dir"
done
mount -t tmpfs tmpfs /run
ip link set lo up

"$@"
exit # keeps the shell from replacing itself with the command
