package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/shell"
)

// SSH is a host that is reached with ssh. An empty field is left to the user's SSH config.
type SSH struct {
	User string `json:"user,omitempty" yaml:"user,omitempty"`
	Host string `json:"host" yaml:"host"`
	Port string `json:"port,omitempty" yaml:"port,omitempty"`
	Key  string `json:"key,omitempty" yaml:"key,omitempty"` // the path of a private key
}

// A name that matches cannot be taken for an option, and has no special meaning to the shell of a ProxyCommand.
var (
	userName = regexp.MustCompile(`^\w[\w.@-]*$`)
	hostName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// ValidUser reports whether a user's name is safe to give to ssh or su.
func ValidUser(name string) bool { return userName.MatchString(name) }

// ParseSSH reads [USER@]HOST[:PORT]. An IPv6 address with a port is in brackets.
func ParseSSH(text string) (SSH, error) {
	s := SSH{Host: text}
	at := strings.LastIndex(text, "@")
	if at >= 0 {
		s.User, s.Host = text[:at], text[at+1:]
	}
	valid := at < 0 || ValidUser(s.User)
	if host, port, err := net.SplitHostPort(s.Host); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		s.Host, s.Port, valid = host, port, valid && err == nil && n > 0
	} else if strings.HasPrefix(s.Host, "[") && strings.HasSuffix(s.Host, "]") {
		s.Host = s.Host[1 : len(s.Host)-1]
	}
	if ip, err := netip.ParseAddr(s.Host); !valid || !hostName.MatchString(s.Host) && (err != nil || ip.Zone() != "") {
		return SSH{}, fmt.Errorf("invalid host %q: expected [USER@]HOST[:PORT]", text)
	}
	return s, nil
}

// String returns the host in the form that ParseSSH reads.
func (s SSH) String() string {
	text := s.Host
	if s.Port != "" {
		text = net.JoinHostPort(s.Host, s.Port)
	}
	if s.User != "" {
		text = s.User + "@" + text
	}
	return text
}

// Options returns the arguments that give ssh or scp the user, port and key.
func (s SSH) Options() (options []string) {
	if s.User != "" {
		options = append(options, "-o", "User="+s.User)
	}
	if s.Port != "" {
		options = append(options, "-o", "Port="+s.Port)
	}
	if s.Key != "" {
		options = append(options, "-i", s.Key)
	}
	return options
}

// ProxyOptions returns the arguments that have ssh or scp reach another host through this one.
func (s SSH) ProxyOptions() []string {
	hop := strings.ReplaceAll(shell.Quote(append([]string{"ssh"}, s.Options()...)...), "%", "%%")
	return []string{"-o", "ProxyCommand=" + hop + " -W '[%h]:%p' -- " + shell.Quote(s.Host)}
}

// config returns the user's SSH config for the host, with a key and its value on each line.
func (s SSH) config(ctx context.Context) (string, error) {
	config, err := exec.CommandContext(ctx, "ssh", append(s.Options(), "-G", "--", s.Host)...).Output()
	return string(config), err
}

// Identities returns the files in which ssh looks for keys if it is given no -i. They need not exist.
func (s SSH) Identities(ctx context.Context) (paths []string) {
	config, _ := s.config(ctx) // if the config is broken, ssh will say so
	me, err := user.Current()  // ssh does not go by $HOME
	for line := range strings.Lines(config) {
		path, found := strings.CutPrefix(strings.TrimSpace(line), "identityfile ")
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome && err == nil {
			path = filepath.Join(me.HomeDir, rest)
		}
		if found {
			paths = append(paths, path)
		}
	}
	return paths
}

// Resolve applies the user's SSH config, in which s may be an alias. It returns the real
// host name, and the port unless that is 22.
func (s SSH) Resolve(ctx context.Context) (resolved SSH, err error) {
	config, err := s.config(ctx)
	if err != nil {
		return resolved, fmt.Errorf("cannot read the ssh config for %s: %w", s, err)
	}
	for line := range strings.Lines(config) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case key == "hostname":
			resolved.Host = value
		case key == "port" && value != "22":
			resolved.Port = value
		}
	}
	return resolved, nil
}

// becomeRoot keeps SSH_CONNECTION, which sudo would drop.
const becomeRoot = `[ "$(id -u)" = 0 ] || set -- sudo -n env "SSH_CONNECTION=$SSH_CONNECTION" "$@"; exec "$@"`

func (s SSH) asRoot(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "ssh", append(s.Options(),
		"-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes", "-o", "LogLevel=ERROR",
		"-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15",
		"--", s.Host, shell.Quote("sh", "-c", becomeRoot, "sh")+" "+shell.Quote(args...),
	)...)
}

// sudoWarning matches the lines after which sudo still runs its command.
var sudoWarning = regexp.MustCompile(
	`(?m)^sudo: (unable to resolve host|unable to send audit message|setrlimit\().*\n?`)

func (s SSH) explain(exitCode int, message string) error {
	const sshFailed = 255
	message = strings.TrimPrefix(strings.TrimSpace(sudoWarning.ReplaceAllString(message, "")), "ERROR ")
	message = cmp.Or(message, fmt.Sprint("exit status ", exitCode))
	switch {
	case exitCode == sshFailed && strings.Contains(message, "IDENTIFICATION HAS CHANGED"):
		return fmt.Errorf(`%w %s: its host key has changed. `+
			`If you expected the change, remove the old key with "ssh-keygen -R"`, ErrUnreachable, s)
	case exitCode == sshFailed && strings.Contains(message, "Host key verification failed"):
		return fmt.Errorf("%w %s: its host key is not known. Log in once with ssh to accept it", ErrUnreachable, s)
	case exitCode == sshFailed:
		return fmt.Errorf("%w %s: %s", ErrUnreachable, s, message)
	case strings.Contains(message, "sudo: "):
		return fmt.Errorf("cannot become root on %s: %s; "+
			"log in as root, or as a user who can use sudo without a password", s, message)
	}
	return errors.New(message)
}
