package lxd

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"strconv"
	"strings"
	"time"

	client "github.com/canonical/lxd/client"
)

// cloudInitTimeout is shorter than the provisioner's limit for a start, so that the error can name the cause.
const cloudInitTimeout = 10 * time.Minute

//go:embed cloudinit.sh
var cloudInitScript string

// awaitCloudInit waits for cloud-init's last stage, and then refreshes apt's package lists. Charms rely on both, since
// Juju starts its agent from that stage. On an image without cloud-init it does nothing.
func (c *cloud) awaitCloudInit(ctx context.Context, lxd client.InstanceServer, name string) error {
	// A look at a file takes less time than a command.
	switch config, _, err := lxd.GetInstanceFile(name, "/etc/cloud/cloud.cfg"); {
	case notFound(err):
		return nil
	case err == nil && config != nil:
		_ = config.Close()
	}
	limited, cancel := context.WithTimeout(ctx, cloudInitTimeout)
	defer cancel()
	// The proxies go in as input, because they may hold a password, and anyone in the container can read arguments.
	var input strings.Builder
	for _, scheme := range []string{"http", "https", "ftp"} {
		proxy := c.settings["juju-"+scheme+"-proxy"]
		if proxy != "" && !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		fmt.Fprintln(&input, proxy)
	}
	fmt.Fprintln(&input, strings.Join(strings.Fields(c.settings["juju-no-proxy"]), ""))

	refresh, err := strconv.ParseBool(c.settings[refreshSetting])
	refresh = refresh || err != nil
	command := []string{"sh", "-c", cloudInitScript, "sh", strconv.FormatBool(refresh)}
	err = run(limited, lxd, name, []byte(input.String()), command...)
	switch {
	case err == nil:
		return nil
	case limited.Err() != nil && ctx.Err() == nil:
		return fmt.Errorf("cloud-init has not finished in %s after %v: check the user-data in LXD's profiles",
			name, cloudInitTimeout)
	}
	return fmt.Errorf("cannot wait for cloud-init in %s: %w", name, err)
}
