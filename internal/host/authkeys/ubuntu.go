package authkeys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sshkey"
)

const (
	// User is the user as whom Juju's clients log in.
	User = "ubuntu"

	// addedByPlenum is the description of an account that Plenum has added. Only such an account is given sudo.
	addedByPlenum = "Added by Plenum"

	sudoersFile = "/etc/sudoers.d/90-plenum-ubuntu"
	useradd     = "/usr/sbin/useradd"
)

// Host is this host, for the worker keyupdater. It needs root.
type Host struct{}

// Authorize gives the user exactly the given marked keys. If there are keys, it first adds the user if that is missing.
func (Host) Authorize(ctx context.Context, lines []string) error {
	if hasJuju() {
		return fmt.Errorf("a real Juju manages the keys of %s: %w", User, errors.ErrUnsupported)
	}
	keys, err := parseKeys(lines)
	if err != nil {
		return err
	}
	user, found, err := lookUp(ctx)
	if err != nil || (!found && len(keys) == 0) {
		return err
	}
	if !found {
		if user, err = addUser(ctx); err != nil {
			return err
		}
	}
	if _, err := os.Stat(user.home); errors.Is(err, fs.ErrNotExist) && len(keys) > 0 {
		return fmt.Errorf("the user %s has no home directory: %w", User, errors.ErrUnsupported)
	}
	if err := user.setKeys(ctx, keys); err != nil {
		return err
	}
	return setSudo(user.description == addedByPlenum && len(keys) > 0)
}

// Uninstall takes away the marked keys, and the right to sudo if Plenum gave it. The account and its files stay.
func Uninstall(ctx context.Context) error {
	if hasJuju() {
		return setSudo(false)
	}
	return errors.Join(Host{}.Authorize(ctx, nil), setSudo(false))
}

// hasJuju reports whether the host is also a machine of a real Juju, to which the marked keys then belong.
func hasJuju() bool {
	configs, _ := filepath.Glob("/var/lib/juju/agents/machine-*/agent.conf") // the pattern is valid
	return len(configs) > 0
}

func lookUp(ctx context.Context) (a account, found bool, err error) {
	// Unlike os/user in a static program, getent also knows the users of a directory service.
	const noSuchKey = 2
	entries, err := run(ctx, nil, "", "getent", "passwd", User)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() == noSuchKey {
		return a, false, nil
	}
	if errors.Is(err, exec.ErrNotFound) {
		var passwd []byte
		passwd, err = os.ReadFile("/etc/passwd")
		entries = string(passwd)
	}
	if err != nil {
		return a, false, fmt.Errorf("cannot look up the user %s: %w", User, err)
	}
	for line := range strings.Lines(entries) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[0] == User {
			uid, uidErr := strconv.ParseUint(fields[2], 10, 32)
			gid, gidErr := strconv.ParseUint(fields[3], 10, 32)
			a = account{home: fields[5], uid: uint32(uid), gid: uint32(gid), description: fields[4]}
			return a, true, errors.Join(uidErr, gidErr)
		}
	}
	return a, false, nil
}

func addUser(ctx context.Context) (account, error) {
	if _, err := os.Stat(useradd); errors.Is(err, fs.ErrNotExist) {
		return account{}, fmt.Errorf("cannot add the user %s without %s: %w", User, useradd, errors.ErrUnsupported)
	}
	// No password matches "*". The default, "!", would lock the account against keys too.
	args := []string{"--create-home", "--comment", addedByPlenum, "--password", "*"}
	if _, err := os.Stat("/bin/bash"); err == nil {
		args = append(args, "--shell", "/bin/bash")
	}
	if _, err := run(ctx, nil, "", "getent", "group", User); err == nil {
		args = append(args, "--gid", User)
	}
	// A useradd that is killed may leave an account with no home.
	if _, err := run(context.WithoutCancel(ctx), nil, "", useradd, append(args, User)...); err != nil {
		return account{}, fmt.Errorf("cannot add the user %s: %w", User, err)
	}
	user, found, err := lookUp(ctx)
	if err == nil && !found {
		err = fmt.Errorf("the user %s is still unknown after useradd", User)
	}
	return user, err
}

// setSudo lets the user run anything as root, as on Ubuntu's images, or takes that away.
func setSudo(allowed bool) error {
	if _, err := os.Stat(sudoersFile); allowed == (err == nil) {
		return nil
	}
	if !allowed {
		return files.Remove(sudoersFile)
	}
	if _, err := os.Stat(filepath.Dir(sudoersFile)); errors.Is(err, fs.ErrNotExist) {
		return nil // the host has no sudo
	}
	return files.WriteBytes(sudoersFile, []byte(User+" ALL=(ALL) NOPASSWD:ALL\n"), 0o440)
}

// HostKeys returns the public keys of the host's sshd, without their comments. It leaves out any that it cannot read.
func (Host) HostKeys() (keys []string) {
	paths, _ := filepath.Glob("/etc/ssh/ssh_host_*_key.pub") // the pattern is valid
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if key, err := sshkey.Parse(string(text)); err == nil {
			keys = append(keys, sshkey.Key{Public: key.Public}.String())
		}
	}
	return keys
}
