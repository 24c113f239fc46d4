//go:build real

package manual_test

import (
	"path/filepath"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

const keysFile = "/home/ubuntu/.ssh/authorized_keys"

// testKeys uses a model of its own, and a host that already has the user ubuntu.
func (s site) testKeys() {
	const theirs = "# Our own\n" + sshkeytest.First + " admin"
	host, key := s.AddHost(), filepath.Join(s.Scratch, "extra")
	host.Run(`useradd --create-home --no-log-init ubuntu; ssh-keygen -q -t ed25519 -N '' -C extra -f "$3"
		su ubuntu -c 'mkdir ~/.ssh; cat >"$0"' "$1" <<END
$2
END`, keysFile, theirs, key)
	s.Run("add-model", "keys")
	enrol := []string{"add-machine", "ssh:operator@" + host.Address, "--public-key"}
	s.Refuse("it is a private key", append(enrol, key)...)
	s.Do(append(enrol, key+".pub")...)
	wantEqual(s.t, "the comments", host.Run(`awk '{ print $NF }' "$1" | xargs`, keysFile),
		"own admin Juju:juju-client-key Juju:extra")
	wantEqual(s.t, "who logs in", run(s.t, s.Network, "ssh", "ubuntu@0", "-i", key,
		"id -un; sudo -n true 2>/dev/null || echo without sudo"), "ubuntu\nwithout sudo")

	// The file is written with the user's rights, so a link leads nowhere that the user could not go.
	host.Run(`cd ~ubuntu; mv .ssh kept; mkdir /root/.ssh; ln -s /root/.ssh .ssh`)
	s.Run("add-ssh-key", sshkeytest.Second+" late")
	s.Refuse("cannot update the SSH keys", "wait")
	wantText(s.t, s.Run("status"), "Permission denied")
	wantEqual(s.t, "root's files", host.Run(`ls -A /root/.ssh; cd ~ubuntu; rm .ssh; mv kept .ssh`), "")
	s.Do("remove-ssh-key", "late")

	s.Run("destroy-model", "keys", "--no-prompt")
	s.Run("switch", "default")
	wantEqual(s.t, "the keys that are left", host.Run(`cat "$1"`, keysFile), theirs)
	wantClean(s.t, host)
}

func (s site) testProxyAndTerminal() {
	const origin = "echo ${SSH_CONNECTION%% *}"
	wantEqual(s.t, "the origin", run(s.t, s.Network, "ssh", "--proxy=false", "0", origin), sshtest.ClientAddress)
	wantEqual(s.t, "the origin", run(s.t, s.Network, "ssh", "--proxy", "0", origin), s.server.Address)
	s.Run("scp", "--proxy", "0:/etc/passwd", s.Scratch)
	wantText(s.t, s.Read("passwd"), "ubuntu:")
	if tty := s.Run("ssh", "--pty", "0", "tty"); !strings.HasPrefix(tty, "/dev/pts/") {
		s.t.Errorf("the terminal is %q", tty)
	}
}
