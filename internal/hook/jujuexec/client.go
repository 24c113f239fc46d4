package jujuexec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/hook/wire"
)

const (
	// patience limits the wait for a unit's agent to take commands, and the wait of --no-context for the machine lock.
	patience = 5 * time.Minute

	retryDelay = 200 * time.Millisecond
)

// Client is one use of juju-exec.
type Client struct {
	MachineDir     string // the machine agent's data directory
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Main runs juju-exec with the given arguments, and returns its exit code.
func (c Client) Main(ctx context.Context, words []string) int {
	args, err := parse(words, c.Stdout)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	} else if err != nil {
		fmt.Fprintln(c.Stderr, "ERROR", err)
		return 2
	}
	code, err := c.run(ctx, args)
	if err != nil {
		fmt.Fprintln(c.Stderr, "ERROR", err)
		return 1
	}
	return code
}

func (c Client) run(ctx context.Context, args arguments) (code int, err error) {
	if os.Getenv(wire.ContextVar) != "" {
		return 0, fmt.Errorf("juju-exec cannot be called from within a hook, because it would wait for that hook; "+
			"unset %s for a process that outlives its hook", wire.ContextVar)
	}
	info, err := os.Stat(c.MachineDir)
	if err != nil {
		return 0, err
	}
	if !mayCall(uint32(os.Geteuid()), info.Sys().(*syscall.Stat_t).Uid) {
		return 0, errors.New(notAllowed)
	}
	if args.noContext {
		return c.runWithoutContext(ctx, string(args.Command))
	}
	unit, err := c.findUnit(args.unit)
	if err != nil {
		return 0, err
	}
	return c.runInUnit(ctx, unit, args.Request)
}

func (c Client) unitDir(unit string) string {
	return filepath.Join(c.MachineDir, "units", names.NewUnitTag(unit).String())
}

func (c Client) hasUnit(unit string) bool {
	_, err := os.Stat(filepath.Join(c.unitDir(unit), agent.ConfigFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// findUnit checks that the machine has the named unit. If name is empty, it returns the machine's only unit.
func (c Client) findUnit(name string) (string, error) {
	entries, err := os.ReadDir(filepath.Join(c.MachineDir, "units"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var units []string
	for _, entry := range entries {
		if unit, ok := unitName(entry.Name()); ok && c.hasUnit(unit) {
			units = append(units, unit)
		}
	}
	switch list := strings.Join(units, ", "); {
	case slices.Contains(units, name):
		return name, nil
	case len(units) == 0:
		return "", errors.New("this machine has no units")
	case name != "":
		return "", fmt.Errorf("unit %q not found on this machine, which has %s", name, list)
	case len(units) > 1:
		return "", fmt.Errorf("no unit specified, and this machine has several: %s", list)
	}
	return units[0], nil
}

// errNotStarted says that the agent has not started the command, so that it is safe to try again.
var errNotStarted = errors.New("the command has not started")

// runInUnit runs a command at most once. It waits for an agent that is starting, or has no controller.
func (c Client) runInUnit(ctx context.Context, unit string, request Request) (code int, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return 0, err
	}
	for deadline := time.Now().Add(patience); ; {
		var conn net.Conn
		err := withSocketPath(c.unitDir(unit), func(path string) (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
			return err
		})
		switch {
		case err == nil:
			if code, err := c.call(ctx, conn, body); !errors.Is(err, errNotStarted) {
				return code, err
			}
			deadline = time.Now().Add(patience)
		case !c.hasUnit(unit):
			return 0, fmt.Errorf("cannot run the command: unit %s has been removed", unit)
		case time.Now().After(deadline):
			return 0, fmt.Errorf("cannot run the command: for %v, the agent of %s has been down or "+
				"without its controller: %w", patience, unit, err)
		}
		if err := sleep.For(ctx, retryDelay); err != nil {
			return 0, err
		}
	}
}

func (c Client) call(ctx context.Context, conn net.Conn, request []byte) (code int, err error) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = wire.Send(conn, wire.Call, request) // a failure shows in the answer, and arguments are too short to be refused

	// The output is printed only at the end, as in Juju, so that a slow reader cannot hold up the machine's hooks.
	var answer bytes.Buffer
	_, _ = answer.ReadFrom(conn) // after a failure, the answer lacks its end
	lost := errNotStarted
	for err == nil {
		kind, body, receiveErr := wire.Receive(&answer, wire.MaxBody)
		switch {
		case receiveErr != nil:
			err = lost
		case kind == started:
			lost = errors.New("lost the unit's agent while the command was running")
		case kind == wire.Stdout:
			_, err = c.Stdout.Write(body)
		case kind == stderr:
			_, err = c.Stderr.Write(body)
		case kind == wire.Exit && len(body) > 0:
			_, _ = c.Stderr.Write(body[1:]) // there is nowhere else to report a failure
			return int(body[0]), nil
		default:
			err = errors.New("the agent sent an unknown message: it may be of another version")
		}
	}
	return 0, err
}
