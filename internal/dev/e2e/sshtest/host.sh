# Runs as the first process of a host's new namespaces.
name=$1 key=$2 shared=$3

hostname "$name"
ip link set lo up

cd "$shared"
for dir in /home /root /run /var/lib /var/log; do
	mount -t tmpfs -o mode=755 tmpfs $dir
done
mount -t tmpfs tmpfs /tmp
mkdir -p "$shared" /run/sshd
mount --no-canonicalize --bind . "$shared"
cd /
mkdir /run/bin /run/bin.work
mount -t overlay -o lowerdir=/usr/bin,upperdir=/run/bin,workdir=/run/bin.work overlay /usr/bin
cp -a /etc /run/etc
mount --bind /run/etc /etc
echo "127.0.1.1 $name" >>/etc/hosts
rm -rf /etc/apt/apt.conf.d/* /etc/systemd/system/*

for user in operator guest; do
	useradd --create-home --no-user-group --no-log-init --shell /bin/sh $user
done
echo 'operator ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/operator
echo "$key" >/etc/ssh/test_keys

ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/host_key
cat >/etc/ssh/sshd_config <<END
Port 22
Port 2222
HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/test_keys .ssh/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
UsePAM yes
Subsystem sftp internal-sftp
END
env -i /usr/sbin/sshd -E /var/log/sshd.log

echo ready
read -r
