# Makes, in the current directory, what a Debian machine with no internet needs:
#
#   debian.tar   an LXD image of this host's release, with systemd and Python but no pip
#   repository/  pip and nginx as an apt repository, and the wheels for the requirements file $1
#
# The image knows the repository as http://packages.test, which only a proxy can reach.
set -euo pipefail

suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $suite" | sed -n 1p)
root=$PWD/debian/rootfs
mkdir -p "$root" repository

python3 -m pip download --quiet --dest repository --requirement "$1"

# dpkg syncs every file, which costs nothing in memory.
mount -t tmpfs -o mode=755 tmpfs "$root"
debootstrap --variant=minbase --include=systemd-sysv,udev,python3 "$suite" "$root" "$mirror" >debootstrap.log ||
	{ cat debootstrap.log; exit 1; }

# The host's apt fetches what the image lacks.
apt-get -qq install --download-only --no-install-recommends -oAPT::Sandbox::User=root \
	-oDir::State::status="$root/var/lib/dpkg/status" -oDir::Cache="$PWD" -oDir::Cache::archives="$PWD/repository" python3-pip nginx
cd repository
rm -r lock partial
for package in *.deb; do
	plain=${package//%/}
	[ "$plain" = "$package" ] || mv "$package" "$plain"
	dpkg-deb --field "$plain"
	printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$plain" "$(stat -c %s "$plain")" "$(sha256sum <"$plain" | cut -d ' ' -f 1)"
done >Packages
cd ..

echo 'deb [trusted=yes] http://packages.test/ ./' >"$root/etc/apt/sources.list"
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
printf '[global]\nno-index = true\nfind-links = http://packages.test/\ntrusted-host = packages.test\n' >"$root/etc/pip.conf"
printf '[Match]\nName=eth0\n[Network]\nDHCP=ipv4\n' >"$root/etc/systemd/network/eth0.network"
chroot "$root" systemctl --quiet enable systemd-networkd
: >"$root/etc/machine-id"
: >"$root/etc/resolv.conf"
rm -r "$root"/etc/hostname "$root"/var/cache/apt/* "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,locale}/*
cat >debian/metadata.yaml <<END
architecture: $(uname -m)
creation_date: 1
properties: {os: debian, release: $suite}
END
tar -C debian -cf debian.tar metadata.yaml rootfs
