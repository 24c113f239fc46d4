# fetch ADDRESS PROGRAM keeps the password out of the list of processes.
fetch() {
	if command -v curl >/dev/null; then
		curl --disable --silent --show-error --fail --noproxy '*' --connect-timeout 10 --speed-time 60 --header @login \
			--cacert ca.pem --connect-to "::$1" --output "$2.part" "https://$server$path/$2"
	elif command -v python3 >/dev/null; then
		python3 -I - "$1" "$server" "$path/$2" >"$2.part" <<-'END'
			import http.client, shutil, ssl, sys
			address, server, path = sys.argv[1:]
			sys.excepthook = lambda kind, error, trace: print(address + ":", error, file=sys.stderr)
			conn = http.client.HTTPConnection(address, timeout=30)
			conn.connect()
			conn.sock = ssl.create_default_context(cafile="ca.pem").wrap_socket(conn.sock, server_hostname=server)
			conn.request("GET", path, headers=dict([open("login").read().strip().split(": ")]))
			answer = conn.getresponse()
			sys.exit(answer.reason if answer.status != 200 else shutil.copyfileobj(answer, sys.stdout.buffer))
		END
	else
		echo "the host needs curl or python3 to download the agent" >&2
		exit 1
	fi
}

# download PROGRAM SHA256 ADDRESS...
download() {
	program=$1 sum=$2
	shift 2
	for address; do
		if fetch "$address" "$program" && echo "$sum  $program.part" | sha256sum -c >/dev/null; then
			chmod 755 "$program.part"
			mv "$program.part" "$program"
			return
		fi
	done
	echo "the host cannot download $program from the controller at $*" >&2
	exit 1
}

printf '%s\n' "$ca" >ca.pem
printf 'Authorization: Basic %s\n' "$login" >login
download plenumd "$daemon_sum" "$@"
download plenum-hook "$hook_sum" "$@"
./plenumd install machine <agent.conf
