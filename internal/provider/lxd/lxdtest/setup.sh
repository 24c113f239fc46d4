# Gives a new daemon a storage pool, a bridge, a default profile and the busybox image.
set -eu

root=busybox/rootfs
mkdir -p $root/{bin,dev,etc,proc,root,run,sbin,sys,tmp,var}
chmod 1777 $root/tmp
cp /bin/busybox $root/bin/
for applet in $(/bin/busybox --list | grep -vx busybox); do
	ln -s busybox "$root/bin/$applet"
done
ln -s ../bin/busybox $root/sbin/init
echo 'root:x:0:0::/root:/bin/sh' >$root/etc/passwd
cat >$root/etc/inittab <<'END'
::sysinit:/bin/ip link set eth0 up
::respawn:/bin/udhcpc -f -i eth0 -s /etc/dhcp.sh
END
cat >$root/etc/dhcp.sh <<'END'
#!/bin/sh
[ "$1" = bound ] || exit 0
ip address add "$ip/$mask" dev "$interface"
ip route add default via "$router"
END
chmod +x $root/etc/dhcp.sh
cat >busybox/metadata.yaml <<END
architecture: $(uname -m)
creation_date: 1
properties: {os: busybox, release: "1"}
END
tar -C busybox -cf busybox.tar metadata.yaml rootfs

lxd waitready --timeout 120
lxd init --preseed <<'END'
config: {images.auto_update_interval: "0"}
storage_pools: [{name: default, driver: dir}]
networks: [{name: lxdbr0, type: bridge, config: {ipv4.address: 10.77.0.1/24, ipv6.address: none}}]
profiles:
  - name: default
    devices:
      root: {type: disk, path: /, pool: default}
      eth0: {type: nic, network: lxdbr0, name: eth0}
END
lxc image import busybox.tar --alias busybox
