package remote

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// lxc file has its own rules for where a copy goes. To follow the rules of cp and scp instead, Push
// and Pull copy to a temporary directory with lxc, and from there with cp.

// Push copies files from this host to the container. The options are those of cp.
func (c Container) Push(ctx context.Context, options, sources []string, destination string) error {
	output, err := Run(ctx, c, nil, "mktemp", "-d")
	if err != nil {
		return err
	}
	stage := strings.TrimSpace(string(output))
	defer Run(context.WithoutCancel(ctx), c, nil, "rm", "-rf", stage) //nolint:errcheck // the copy is what counts

	cp := slices.Concat([]string{"cp"}, options, []string{"--"})
	for _, source := range sources {
		if source, err = filepath.Abs(source); err == nil {
			_, err = c.LXD.run(ctx, "file", "push", "--recursive", source, c.Name+stage+"/")
		}
		if err != nil {
			return fmt.Errorf("cannot copy %s: %w", source, err)
		}
		cp = append(cp, path.Join(stage, filepath.Base(source)))
	}
	_, err = Run(ctx, c, nil, append(cp, inHome(destination))...)
	return err
}

// Pull copies files from the container to this host. The options are those of cp.
func (c Container) Pull(ctx context.Context, options, sources []string, destination string) error {
	stage, err := os.MkdirTemp("", "plenum-scp-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)

	// A link from the container must not be followed here.
	cp := slices.Concat(options, []string{"-P", "--"})
	for _, source := range sources {
		source = path.Clean(inHome(source))
		if _, err := c.LXD.run(ctx, "file", "pull", "--recursive", c.Name+source, stage+"/"); err != nil {
			return fmt.Errorf("cannot copy %s: %w", source, err)
		}
		cp = append(cp, filepath.Join(stage, path.Base(source)))
	}
	_, err = outputOf(exec.CommandContext(ctx, "cp", append(cp, destination)...))
	return err
}

func inHome(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return "/root/" + strings.TrimPrefix(name, "~/")
}
