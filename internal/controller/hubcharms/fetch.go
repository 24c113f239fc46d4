package hubcharms

import (
	"archive/zip"
	"context"
	"crypto/sha512"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Find answers [hubrpc.Find].
func (s *Source) Find(ctx context.Context, q hubrpc.Query) (found hubrpc.Found, err error) {
	release, err := s.Resolve(ctx, q)
	if err != nil {
		return found, err
	}
	found = hubrpc.Found{URL: URL(release).String(), Origin: Origin(release), Resources: map[string]int{}}
	switch {
	case release.Type == charmhub.TypeBundle && q.Revision != nil && q.Channel != "":
		return found, invalid("%q is a bundle: give either a revision or a channel, not both", q.Name)
	case release.Type == charmhub.TypeBundle:
		found.Bundle, err = s.readBundle(ctx, release)
		return found, err
	case q.Revision != nil && q.Channel == "":
		return found, invalid("a revision of %q needs a channel too, for later refreshes to follow", q.Name)
	}
	c, err := s.Read(ctx, release)
	if err != nil {
		return found, err
	}
	found.Charm = *c
	for _, r := range release.Resources {
		if c.Meta.CheckResource(r.Name) == nil { // the channel's resources may be for another revision
			found.Resources[r.Name] = r.Revision
		}
	}
	for name, revision := range q.Resources {
		if _, err := s.FindResource(ctx, release, name, revision); err != nil && c.Meta.CheckResource(name) == nil {
			return found, err
		}
	}
	return found, nil
}

// open returns a checked copy of a file, from the cache if it is there.
func (s *Source) open(ctx context.Context, name string, f charmhub.File) (*os.File, error) {
	report, done := s.cfg.Downloads.begin(name, f.Size)
	defer done()
	path, err := s.hub.Download(ctx, f, report)
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", name, err)
	}
	return os.Open(path)
}

func (s *Source) openArchive(ctx context.Context, r charmhub.Release) (*os.File, error) {
	if r.Download.Size > charm.MaxArchiveSize {
		return nil, invalid("%s is larger than the limit of %d MiB", URL(r), charm.MaxArchiveSize>>20)
	}
	return s.open(ctx, URL(r).String(), r.Download)
}

func (s *Source) readBundle(ctx context.Context, r charmhub.Release) (string, error) {
	file, err := s.openArchive(ctx, r)
	if err != nil {
		return "", err
	}
	defer file.Close()
	archive, err := zip.NewReader(file, r.Download.Size)
	if err != nil {
		return "", invalid("cannot read the bundle %s: %v", URL(r), err)
	}
	entry, err := archive.Open("bundle.yaml")
	if err != nil {
		return "", invalid("cannot read the bundle %s: %v", URL(r), err)
	}
	defer entry.Close()
	text, err := io.ReadAll(io.LimitReader(entry, yamldoc.MaxSize+1))
	if err == nil && (len(text) == 0 || len(text) > yamldoc.MaxSize) {
		err = invalid("the bundle.yaml of %s is empty, or larger than %d MiB", URL(r), yamldoc.MaxSize>>20)
	}
	return string(text), err
}

// Read returns what a charm declares.
func (s *Source) Read(ctx context.Context, r charmhub.Release) (*charm.Charm, error) {
	if r.Type != charmhub.TypeCharm {
		return nil, invalid("%q is a bundle, not a charm", r.Name)
	}
	file, err := s.openArchive(ctx, r)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c, err := charm.ReadArchive(file, r.Download.Size)
	if err != nil {
		return nil, invalid("cannot use %s: %v", URL(r), err)
	}
	return c, nil
}

// store copies a download into the controller's blobs. A blob that no record refers to is soon pruned, so the caller
// must download nothing more before it writes that record.
func (s *Source) store(ctx context.Context, content io.Reader) (sha256 string, err error) {
	return s.cfg.Node.PutBlob(ctx, content, func(io.ReaderAt, int64) error { return nil })
}

// StoreCharm puts a charm's archive among the blobs, and returns the change that adds the charm to the model.
func (s *Source) StoreCharm(ctx context.Context, r charmhub.Release) (func(*state.Txn) error, error) {
	c, err := s.Read(ctx, r)
	if err != nil {
		return nil, err
	}
	file, err := s.openArchive(ctx, r)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum, err := s.store(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("cannot store %s: %w", URL(r), err)
	}
	listing := state.HubListing{
		ID: r.ID, Bases: r.Systems(), Channel: r.Channel.Full().String(), Newest: r.ChannelRevision,
	}
	return func(t *state.Txn) error { return t.AddHubCharm(URL(r), c, sum, listing) }, nil
}

// FindResource looks up a revision of one of a charm's resources. For [params.ChannelRevision] it returns nil if the
// channel has none. It refuses a file that is too large to store.
func (s *Source) FindResource(
	ctx context.Context, r charmhub.Release, name string, revision int,
) (*charmhub.Resource, error) {
	var found charmhub.Resource
	i := slices.IndexFunc(r.Resources, func(res charmhub.Resource) bool { return res.Name == name })
	switch {
	case i >= 0 && (revision == params.ChannelRevision || revision == r.Resources[i].Revision):
		found = r.Resources[i]
	case revision == params.ChannelRevision:
		return nil, nil
	case revision < 0:
		return nil, invalid("invalid revision %d of resource %q", revision, name)
	default:
		var err error
		if found, err = s.hub.Resource(ctx, r.Name, r.Revision, name, revision); err != nil {
			return nil, coded(err)
		}
	}
	if found.Download.Size > state.MaxResourceSize { // a download ends at the size that the hub gave
		return nil, invalid("revision %d of resource %q is larger than the limit of %d GiB",
			found.Revision, name, state.MaxResourceSize>>30)
	}
	return &found, nil
}

// StoreResources puts what FindResource finds among the blobs, and returns the files by name. A file is zero if there
// is none. It stores nothing until it has downloaded everything.
func (s *Source) StoreResources(
	ctx context.Context, r charmhub.Release, revisions map[string]int,
) (map[string]state.ResourceFile, error) {
	files, downloads := map[string]state.ResourceFile{}, map[string]*os.File{}
	for _, name := range slices.Sorted(maps.Keys(revisions)) {
		found, err := s.FindResource(ctx, r, name, revisions[name])
		if err != nil {
			return nil, err
		} else if found == nil {
			files[name] = state.ResourceFile{}
			continue
		}
		if downloads[name], err = s.open(ctx, fmt.Sprintf("resource %q", name), found.Download); err != nil {
			return nil, err
		}
		defer downloads[name].Close()
		files[name] = state.ResourceFile{Size: found.Download.Size, Revision: &found.Revision}
	}
	for name, download := range downloads {
		fingerprint := sha512.New384()
		sum, err := s.store(ctx, io.TeeReader(download, fingerprint))
		if err != nil {
			return nil, fmt.Errorf("cannot store resource %q: %w", name, err)
		}
		file := files[name]
		file.SHA256, file.SHA384 = sum, fingerprint.Sum(nil)
		files[name] = file
	}
	return files, nil
}
