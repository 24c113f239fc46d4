//go:build real

package lxd_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
)

// userData has a last stage that ends well after the container could have had its agent. An earlier stage fails.
const userData = `#cloud-config
bootcmd: ["exit 1"]
runcmd:
  - until [ -e /var/lib/plenum/machine/bin/plenum-hook ]; do sleep 0.1; done; sleep 2
  - ls /var/lib/plenum/machine >/root/at-the-end
`

// testCloudInit adds machine 0, from an image that has cloud-init and sshd.
func testCloudInit(s site) {
	s.lxc("profile", "set", "default", "cloud-init.user-data", userData)
	s.Run("add-machine")
	s.Run("wait", "--timeout", "10m")
	s.wantEqual("what the agent's directory had as cloud-init ended", s.Run("ssh", "0", "cat at-the-end"), "bin\n")
	s.wantText(s.Run("ssh", "0", "apt-cache policy nginx"), "http://packages.test")
}

func testSSHKeys(s site) {
	// This is python-libjuju's command, apart from the two files that keep the user's own out of it.
	ssh := func(key string) (string, error) {
		output, err := exec.CommandContext(s.t.Context(), "ssh", "-F", "none", "-o", "UserKnownHostsFile=/dev/null",
			"-i", key, "-o", "StrictHostKeyChecking=no", "-q", "ubuntu@"+s.machine("0").Address, "id -un").Output()
		return strings.TrimSpace(string(output)), err
	}
	if user, err := ssh(filepath.Join(s.Home, "ssh", "juju_id_rsa")); user != "ubuntu" {
		s.t.Fatalf("the client's key logs in as %q: %v", user, err)
	}

	key := filepath.Join(s.Scratch, "key")
	if err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "me", "-f", key).Run(); err != nil {
		s.t.Fatal(err)
	}
	s.Do("add-ssh-key", s.Read("key.pub"))
	s.Run("scp", "--", "-i", key, key+".pub", "0:sent")
	s.wantEqual("the login",
		s.Run("ssh", "0", "-i", key, "stat -c %U sent; echo ${SSH_CONNECTION##* }"), "ubuntu\n22\n")
	_, err := s.Try("ssh", "0", "-i", key, "exit 7")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 {
		s.t.Fatalf("ssh ended with %v, want the command's status", err)
	}
	s.Do("remove-ssh-key", "me")
	if user, err := ssh(key); err == nil {
		s.t.Fatalf("a removed key logs in as %q", user)
	}
}
