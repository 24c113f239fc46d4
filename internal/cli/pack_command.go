package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charmhub"
)

// CharmcraftName is the name under which the client only packs. pytest-operator needs a program of that name.
const CharmcraftName = "charmcraft"

// NewCharmcraft is [New] for a client that is run as [CharmcraftName].
func NewCharmcraft() *cobra.Command {
	root := &cobra.Command{
		Use: CharmcraftName, Long: `This is Plenum under the name charmcraft. It has only "pack".`,
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	flags := root.PersistentFlags()
	const same = "the same as by default, since packing has nothing more to report"
	quiet := flags.BoolP("quiet", "q", false, "leave out the informational lines")
	flags.BoolP("verbose", "v", false, same)
	flags.Func("verbosity", "quiet, or brief, verbose, debug or trace, which are "+same, func(level string) error {
		if !slices.Contains([]string{"quiet", "brief", "verbose", "debug", "trace"}, level) {
			return errors.New("expected quiet, brief, verbose, debug or trace")
		}
		*quiet = level == "quiet"
		return nil
	})
	root.AddCommand(packCommand())
	return root
}

func packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack",
		Short: "Pack a charm's source into a .charm file for Plenum",
		Long: `Pack a charm as deploy does, and write it to NAME_ARCHITECTURE.charm.

The file is for Plenum only: it lists the charm's Python packages, which each unit then installs.
Libraries in charm-libs that the project lacks come from the hub.

Under the name charmcraft, Plenum has only this command.`,
		Example: "  plenum pack\n  plenum pack -p ../database -o hub",
		Args:    argCount(0, 0),
	}
	project := cmd.Flags().StringP("project-dir", "p", ".", "the charm's `DIRECTORY`")
	output := cmd.Flags().StringP("output", "o", ".", "the `DIRECTORY` to write the file in")
	cmd.Flags().Bool("destructive-mode", false, "pack on this host, as Plenum always does")
	return hubCommand(cmd, func(ctx context.Context, c console, hub *charmhub.Client, _ []string) error {
		packed, err := packWith(ctx, c, *project, charm.Packer{FetchLibrary: hub.Library, SkipArchives: true})
		if err != nil {
			return err
		}
		defer packed.close()
		base, _ := charmhub.ParseBase("", runtime.GOARCH) // only a system can be invalid
		path := filepath.Join(*output, fmt.Sprintf("%s_%s.charm", packed.Meta.Name, base.Architecture))
		if err := files.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		err = files.Write(path, 0o644, func(f *os.File) error {
			_, err := io.Copy(f, io.NewSectionReader(packed.archive, 0, charm.MaxArchiveSize))
			return err
		})
		if err != nil {
			return fmt.Errorf("cannot save %s: %w", path, err)
		}
		c.Infof("Packed %s", path)
		return nil
	})
}
