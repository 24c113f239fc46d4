# Makes, in the current directory, what a Debian machine with no internet needs:
#
#   debian.tar   an LXD image of this host's release, with systemd and Python but no pip
#   repository/  an apt repository that also has pip, nginx and Redis, and the wheels for the requirements file $1
#
# The image knows the repository as http://packages.test, which only a proxy can reach.
# If $WITH_CLOUD_INIT is set, the image also has cloud-init and sshd, as Ubuntu's has. It then starts more slowly.
set -euo pipefail

suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
index=main/binary-$(dpkg --print-architecture)/Packages
included=(systemd-sysv udev python3)
cloud=(${WITH_CLOUD_INIT:+cloud-init openssh-server})
root=$PWD/debian/rootfs
mkdir -p "$root" "repository/dists/$suite/${index%/*}"

python3 -m pip download --quiet --dest repository --requirement "$1" &

# debootstrap takes far less time over a mirror that has only what is needed, so the host's apt fetches that.
apt-get -qq install --download-only --no-install-recommends -oAPT::Sandbox::User=root \
	-oDir::State::status=/dev/null -oDir::Cache="$PWD" -oDir::Cache::archives="$PWD/repository" \
	'?essential' apt mawk usr-is-merged "${included[@]}" "${cloud[@]}" python3-pip nginx redis-server
(
	cd repository
	rm -r lock partial
	for package in *.deb; do
		plain=${package//%/}
		[ "$plain" = "$package" ] || mv "$package" "$plain"
		dpkg-deb --field "$plain"
		printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$plain" "$(stat -c %s "$plain")" "$(sha256sum <"$plain" | cut -d ' ' -f 1)"
	done >"dists/$suite/$index"
	cd "dists/$suite"
	cat >Release <<-END
		Codename: $suite
		Date: $(date -Ru)
		Architectures: $(dpkg --print-architecture)
		Components: main
		SHA256:
		 $(sha256sum <"$index" | cut -d ' ' -f 1) $(stat -c %s "$index") $index
	END
)

# dpkg syncs every file, which costs nothing in memory.
mount -t tmpfs -o mode=755 tmpfs "$root"
mkdir -p "$root/etc/dpkg/dpkg.cfg.d"
printf '%s\n' force-unsafe-io path-exclude=/usr/share/{doc,info,locale,man}/\* >"$root/etc/dpkg/dpkg.cfg.d/lean"
debootstrap --no-check-gpg --variant=minbase --include="${included[*]}" "$suite" "$root" "file://$PWD/repository" >debootstrap.log ||
	{ cat debootstrap.log "$root/debootstrap/debootstrap.log"; exit 1; }
wait $!

if [ ${#cloud[@]} -gt 0 ]; then
	mount --bind repository "$root/mnt"
	echo "deb [trusted=yes] file:/mnt $suite main" >"$root/etc/apt/sources.list"
	chroot "$root" env DEBIAN_FRONTEND=noninteractive sh -ec \
		'apt-get -qq update; apt-get -qq install --no-install-recommends "$@"' sh "${cloud[@]}" >install.log 2>&1 ||
		{ cat install.log; exit 1; }
	umount "$root/mnt"
	cat >"$root/etc/cloud/cloud.cfg.d/99-test.cfg" <<-END
		datasource_list: [LXD]
		network: {config: disabled}
		apt: {preserve_sources_list: true}
		locale: false
		ssh_genkeytypes: [ed25519]
	END
fi

echo "deb [trusted=yes] http://packages.test/ $suite main" >"$root/etc/apt/sources.list"
printf '[global]\nno-index = true\nfind-links = http://packages.test/\ntrusted-host = packages.test\n' >"$root/etc/pip.conf"
printf '[Match]\nName=eth0\n[Network]\nDHCP=ipv4\n' >"$root/etc/systemd/network/eth0.network"
chroot "$root" systemctl --quiet enable systemd-networkd
: >"$root/etc/machine-id"
: >"$root/etc/resolv.conf"
rm -rf "$root"/etc/hostname "$root"/var/cache/apt/* "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,locale}/*
cat >debian/metadata.yaml <<END
architecture: $(uname -m)
creation_date: 1
properties: {os: debian, release: $suite}
END
tar -C debian -cf debian.tar metadata.yaml rootfs
