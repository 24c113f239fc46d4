package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/host/authkeys"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// loginFlags are the flags that ssh and scp share.
type loginFlags struct{ unchecked, proxy bool }

// addTo also stops flag parsing at the first argument, so that later options go to OpenSSH.
func (f *loginFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&f.unchecked, "no-host-key-checks", false,
		"accept any host key; this allows man-in-the-middle attacks")
	cmd.Flags().BoolVar(&f.proxy, "proxy", false, "hop through the controller's host, if that is not this host")
}

// sshTarget is the host that ssh or scp connects to.
type sshTarget struct {
	host     remote.Host // nil for this host
	dir      string      // the agent's data directory
	user     string      // from USER@TARGET, or empty
	options  []string    // for OpenSSH
	hostKeys []string    // if set, the only keys that the host may have
}

// findSSHTarget works out how to reach [USER@]TARGET. identity is the file that the user gave with -i, or "".
func findSSHTarget(
	ctx context.Context, m *session, target, identity string, flags loginFlags,
) (to sshTarget, err error) {
	if at := strings.LastIndex(target, "@"); at >= 0 {
		to.user, target = target[:at], target[at+1:]
		if !remote.ValidUser(to.user) {
			return to, fmt.Errorf("invalid user name %q", to.user)
		}
	}
	if target, err = machineOf(ctx, m, target); err != nil {
		return to, err
	}
	agent, err := hosts.FindAgent(ctx, m.Session, target)
	if err != nil {
		return to, err
	}
	to.dir = agent.Process.Dir
	if agent.Process.Tunnel == nil {
		return to, nil
	}
	to.host = agent.Process.Tunnel.Agent.Host
	machine, isMachine := strings.CutPrefix(agent.Process.Name, "machine-")
	if isMachine && (to.user == "" || to.user == authkeys.User) && isModelKey(ctx, m, identity) {
		to.useModelKey(ctx, m, machine)
	}
	host, overSSH := to.host.(remote.SSH)
	if !overSSH {
		return to, nil
	}
	if to.user == authkeys.User && to.user != host.User && identity == "" {
		to.options = offerClientKey(ctx, m.Home, host)
	}
	host.User = cmp.Or(to.user, host.User)
	to.options = append(to.options, host.Options()...)
	if flags.proxy && isMachine && m.Controller.IsRemote() {
		to.options = append(to.options, m.Controller.Host.ProxyOptions()...)
	}
	if flags.unchecked {
		to.hostKeys = nil
		to.options = append(to.options, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null")
	}
	return to, nil
}

// isModelKey reports whether the controller answers, and has the key of an identity file among the model's.
func isModelKey(ctx context.Context, m *session, identity string) bool {
	public, err := home.PublicKeyOf(identity)
	if err != nil {
		return false // ssh says what is wrong with the file
	}
	config, err := client.Call(ctx, m, params.ModelGet, rpc.None{})
	text, _ := config.Config[sshkey.Setting].Value.(string)
	return err == nil && slices.ContainsFunc(sshkey.Lines(text), func(line string) bool {
		key, err := sshkey.Parse(line)
		return err == nil && key.Same(sshkey.Key{Public: public})
	})
}

// useModelKey makes the login one for the user who has the model's keys. A container is then reached over SSH, unless
// its agent has reported no sshd.
func (to *sshTarget) useModelKey(ctx context.Context, m *session, machine string) {
	container, isContainer := to.host.(remote.Container)
	if !isContainer {
		to.user = authkeys.User
		return
	}
	tag := params.Entity{Tag: names.NewMachineTag(machine).String()}
	reported, err := client.Call(ctx, m, params.SSHPublicKeys, params.Entities{Entities: []params.Entity{tag}})
	if err == nil && reported.Results[0].Err() == nil && container.Address != "" {
		to.host, to.user, to.hostKeys = remote.SSH{Host: container.Address}, authkeys.User, reported.Results[0].Keys
	}
}

// offerClientKey returns the options that have ssh try the client's key, and then the keys that it would have tried.
func offerClientKey(ctx context.Context, h home.Home, host remote.SSH) (options []string) {
	host.User = authkeys.User
	for _, path := range append([]string{h.PrivateKey()}, host.Identities(ctx)...) {
		if _, err := os.Stat(path); err == nil {
			options = append(options, "-i", path)
		}
	}
	return options
}

// runOpenSSH runs ssh or scp, with the user's options first so that they win.
func (to sshTarget) runOpenSSH(ctx context.Context, program string, options []string, operands ...string) error {
	options = slices.Concat(options, to.options)
	operands = append([]string{"--"}, operands...)
	if len(to.hostKeys) == 0 {
		return execInPlace(exec.Command(program, append(options, operands...)...))
	}
	// Containers reuse addresses, so their keys stay out of the user's known_hosts.
	dir, err := os.MkdirTemp("", "plenum-ssh-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	known := filepath.Join(dir, "known_hosts")
	if err := files.WritePrivate(known, []byte("* "+strings.Join(to.hostKeys, "\n* ")+"\n")); err != nil {
		return err
	}
	options = append(options, "-o", "StrictHostKeyChecking=yes", "-o", `UserKnownHostsFile="`+known+`"`)
	cmd := exec.CommandContext(ctx, program, append(options, operands...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return runChild(cmd)
}
