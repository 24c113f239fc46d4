# Runs in the client's new network and mount namespaces.
home=$1 address=$2

ip link set lo up
ip link add hosts up type bridge
ip address add "$address/24" dev hosts

# ssh takes the home directory from passwd, and not from $HOME.
awk -F: -v OFS=: -v home="$home" '$3 == 0 { $6 = home } 1' /etc/passwd >"$home/passwd"
mount --bind "$home/passwd" /etc/passwd
mkdir -m 700 "$home/.ssh"
ssh-keygen -q -t rsa -b 2048 -N '' -f "$home/.ssh/id_rsa"

echo ready
read -r
