package enrol

import (
	"context"
	_ "embed" // for the scripts
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/shell"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var (
	//go:embed stage.sh
	stageScript string
	//go:embed machine.sh
	machineScript string
)

// inTempDir returns a script that runs body in a temporary directory.
func inTempDir(body string) string {
	return "set -eu\nroot=" + shell.Quote(service.Root) + "\n" + stageScript + "\n" + body
}

// Script returns a shell script that, run as root, installs a machine agent with the given config. The
// script downloads the programs from the controller, with the agent's login.
func Script(config agent.Config, set binaries.Set) (string, error) {
	text, err := config.Marshal()
	if err != nil {
		return "", err
	}
	var body strings.Builder
	for _, variable := range [][2]string{
		{"server", rpc.ServerName},
		{"ca", config.CACert},
		{"login", base64.StdEncoding.EncodeToString([]byte(config.Tag.String() + ":" + config.OldPassword))},
		{"path", "/model/" + config.ModelUUID + set.Path()},
		{"daemon_sum", set.Files[binaries.Daemon].SHA256},
		{"hook_sum", set.Files[binaries.Hook].SHA256},
	} {
		fmt.Fprintf(&body, "%s=%s\n", variable[0], shell.Quote(variable[1]))
	}
	fmt.Fprintf(&body, "printf %%s %s >agent.conf\nset -- %s\n\n",
		shell.Quote(string(text)), shell.Quote(config.APIAddresses...))

	// The braces keep the shell from running any of the script until all of it has arrived.
	return "#!/bin/sh\n{\n" + inTempDir(body.String()+machineScript) + "} </dev/null\n", nil
}

// Machine runs the result of [Script] on a host.
func Machine(ctx context.Context, host remote.SSH, script string) error {
	_, err := remote.Run(ctx, host, strings.NewReader(script), "sh", "-s")
	return err
}
