# Runs in a container that has its address. $1 says whether to refresh apt's lists, and the input has the proxies.
command -v cloud-init >/dev/null || exit 0

# An error of cloud-init's does not keep the agent from starting, as in Juju.
if [ -d /run/systemd/system ]; then
	# "cloud-init status --wait" may return at an error in an early stage, and never returns if a stage is masked.
	until jobs=$(systemctl list-jobs --no-legend cloud-final.service) && [ -z "$jobs" ]; do
		sleep 0.2
	done
else
	cloud-init status --wait >/dev/null
fi

if [ "$1" = true ] && command -v apt-get >/dev/null; then
	for variable in http_proxy https_proxy ftp_proxy no_proxy; do
		read -r value
		[ -z "$value" ] || export "$variable=$value"
	done
	# A machine that reaches no mirror must still start.
	timeout 120 apt-get --quiet update </dev/null >>/var/log/cloud-init-output.log 2>&1
fi
exit 0
