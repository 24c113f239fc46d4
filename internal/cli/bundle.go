package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// bundleFlags are the flags of deploy that apply only to a bundle.
type bundleFlags struct {
	overlays, machines []string
	dryRun             bool
}

var (
	bundleOnlyFlags = []string{"overlay", "map-machines"}
	commonFlags     = []string{"model", "trust", "force", "dry-run", "channel", "revision"}
)

func (f *bundleFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.overlays, "overlay", nil, "a `FILE` to merge into the bundle; may be repeated")
	cmd.Flags().StringSliceVar(&f.machines, "map-machines", nil,
		"use the model's machines for the bundle's: `existing` for those with the same IDs, or BUNDLE-ID=MODEL-ID")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false,
		"print what a bundle or a charm from the hub would change, and change nothing")
}

// findBundle returns the bundle file that a path names, or "" if it names a charm.
func findBundle(path string) string {
	isFile := func(path string) bool { info, err := os.Stat(path); return err == nil && !info.IsDir() }
	switch {
	case slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))):
		return path
	case isFile(filepath.Join(path, "bundle.yaml")) && !isFile(filepath.Join(path, "metadata.yaml")):
		return filepath.Join(path, "bundle.yaml")
	}
	return ""
}

// checkDeployFlags rejects a bundle's flags with a charm, and a charm's flags with a bundle.
func checkDeployFlags(cmd *cobra.Command, args []string, isBundle bool) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch forBundle := slices.Contains(bundleOnlyFlags, flag.Name); {
		case !isBundle && forBundle:
			err = fmt.Errorf("--%s is only for a bundle", flag.Name)
		case isBundle && !forBundle && !slices.Contains(commonFlags, flag.Name):
			err = fmt.Errorf("cannot use --%s with a bundle; put the setting in an overlay", flag.Name)
		}
	})
	if isBundle && len(args) > 1 {
		err = errors.New("cannot give a NAME with a bundle, because the bundle names its own applications")
	}
	return err
}

func readBundleFile(path string) (bundle.File, error) {
	if params.IsHubURL(path) { // the planner would take it for a bundle from the hub
		path = "./" + path
	}
	data, err := readLimited(os.Open(path)) // which may be a pipe, as in --overlay <(...)
	if err != nil {
		return bundle.File{}, fmt.Errorf("cannot read the bundle: %w", err)
	}
	return bundle.File{Name: path, Data: data}, nil
}

func (f *bundleFlags) deploy(ctx context.Context, m *session, first bundle.File, trust, force bool) error {
	disk := &bundleDisk{ctx: ctx, model: m, force: force, packed: map[string]packedCharm{}}
	defer disk.close()
	files := []bundle.File{first}
	for _, path := range f.overlays {
		file, err := readBundleFile(path)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	current, err := client.Call(ctx, m, bundle.DescribeModel, rpc.None{})
	if err != nil {
		return err
	}
	env := bundle.Env{
		Model: current, Disk: disk, Trust: trust,
		Hub: func(q hubrpc.Query) (hubrpc.Found, error) {
			q.Force = force
			found, err := findOnHub(ctx, m, q)
			if err == nil {
				err = checkProfile(found.Charm.LXDProfile, force)
			}
			return found, err
		},
		Offer: func(url params.OfferURL) ([]charm.Endpoint, error) { return findOffer(ctx, m, url) },
	}
	if env.Machines, err = mapMachines(f.machines, current); err != nil {
		return err
	}
	changes, err := bundle.Plan(files, env)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("cannot deploy the bundle, so nothing was changed:\n%w", err)
	case len(changes) == 0:
		m.Infof("No changes to make: the model already has everything in the bundle.")
		return nil
	}

	run := bundleRun{m: m, disk: disk, charms: current.Charms, machines: map[bundle.Host]string{}}
	for _, change := range changes {
		if err := writeText(m.out, fmt.Sprintln("-", change)); err != nil {
			return err
		}
		if f.dryRun {
			continue
		}
		if err := run.apply(ctx, change); err != nil {
			err = fmt.Errorf("cannot %s: %w; deploy the bundle again to continue from this step", change, err)
			if errors.Is(err, rpc.NotFound) { // a machine from an earlier run may be gone, so the next run starts anew
				return err
			}
			return unfinishedError{err}
		}
	}
	if !f.dryRun {
		m.Infof("Deployed the bundle, with %s.", pluralize(len(changes), "change"))
	}
	return nil
}

func mapMachines(args []string, current bundle.Model) (map[string]string, error) {
	mapped := map[string]string{}
	if slices.Contains(args, "existing") {
		for id := range current.Machines {
			mapped[id] = id
		}
	}
	for _, arg := range args {
		if from, to, _ := strings.Cut(arg, "="); names.IsValidMachine(from) && names.IsValidMachine(to) {
			mapped[from] = to
		} else if arg != "existing" {
			return nil, fmt.Errorf(`invalid --map-machines %q: expected "existing", or two machine IDs as in 0=4`, arg)
		}
	}
	return mapped, nil
}

func findOffer(ctx context.Context, m *session, url params.OfferURL) ([]charm.Endpoint, error) {
	source, err := offerController(m, url)
	if err != nil {
		return nil, err
	}
	defer source.Disconnect()
	return bundle.FindOffer(url, func(filters params.OfferFilters) (params.Results[params.Offer], error) {
		return client.Call(ctx, source, params.ListOffers, filters)
	})
}

// bundleDisk is the [bundle.Disk] for one deploy. It packs each charm only once.
type bundleDisk struct {
	ctx    context.Context
	model  *session
	force  bool
	packed map[string]packedCharm // by path
}

func (d *bundleDisk) close() {
	for _, packed := range d.packed {
		packed.close()
	}
}

func (d *bundleDisk) Charm(path string) (c bundle.Charm, err error) {
	packed, done := d.packed[path]
	if !done {
		if packed, err = packCharm(d.ctx, d.model, path); err != nil {
			return c, err
		}
		d.packed[path] = packed
	}
	sum, err := sha256Of(io.NewSectionReader(packed.archive, 0, charm.MaxArchiveSize))
	found := bundle.Charm{Charm: *packed.Charm, Path: path, SHA256: sum}
	return found, errors.Join(err, checkProfile(packed.LXDProfile, d.force))
}

func (d *bundleDisk) Resource(path string) (bundle.Resource, error) {
	file, err := openRegular(path)
	if err != nil {
		return bundle.Resource{}, err
	}
	defer file.Close()
	sum, err := sha256Of(file)
	return bundle.Resource{Path: path, SHA256: sum}, err
}

func (d *bundleDisk) Include(path string) ([]byte, error) { return readLimited(openRegular(path)) }

// readLimited takes the results of opening a file. It reads the file, up to the size limit for YAML, and closes it.
func readLimited(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, yamldoc.MaxSize+1))
	if len(data) > yamldoc.MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", file.Name(), yamldoc.MaxSize>>20)
	}
	return data, err
}

func sha256Of(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return hex.EncodeToString(hash.Sum(nil)), err
}
