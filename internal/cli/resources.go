package cli

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
)

// readResource reads the file of a NAME=FILE argument.
func readResource(arg string) (client.ResourceFile, error) {
	name, path, _ := strings.Cut(arg, "=")
	if name == "" || path == "" {
		return client.ResourceFile{}, fmt.Errorf("expected a resource as NAME=FILE, got %q", arg)
	}
	sum, err := hashFile(path)
	if err != nil {
		return client.ResourceFile{}, fmt.Errorf("cannot read the file for resource %q: %w", name, err)
	}
	return client.ResourceFile{Name: name, Path: path, SHA384: sum}, nil
}

// openRegular opens only a regular file. A pipe or a device could block, or never end.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func hashFile(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha512.New384()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func attachResourceCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:   "attach-resource APP NAME=FILE",
		Short: "Upload a file for one of an application's resources",
		Long: `Upload a file for one of an application's resources. If the file differs from the
current one, the application's units run upgrade-charm and config-changed.

For a charm from the hub, NAME=REVISION takes that revision of the resource from there.`,
		Example: "  plenum attach-resource web site=./site.tar.gz",
		Args:    argCount(2, 2),
	}, func(ctx context.Context, m *session, args []string) error {
		if err := checkApplicationName(args[0]); err != nil {
			return err
		}
		return attachResource(ctx, m, args[0], args[1])
	})
}
