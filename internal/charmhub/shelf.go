package charmhub

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// This file has the rules by which an offline hub chooses a build and its resources.

// placed is a build in a channel.
type placed struct {
	build
	savedChannel
}

func (s *shelf) id() string { return cmp.Or(s.record.ID, hashText(s.name)[:32]) }

func (s *shelf) defaultTrack() string {
	channels := s.record.Channels
	hasLatest := slices.ContainsFunc(channels, func(c savedChannel) bool { return c.Channel.Track == Latest })
	if s.record.DefaultTrack != "" || hasLatest || len(channels) == 0 {
		return cmp.Or(s.record.DefaultTrack, Latest)
	}
	return channels[len(channels)-1].Channel.Track
}

// everywhere returns the builds that answer for every channel: the user's own, or else published revisions whose
// channels nobody recorded.
func (s *shelf) everywhere() []build {
	if len(s.own) > 0 || len(s.recorded()) > 0 {
		return s.own
	}
	return s.published
}

// recorded returns the downloads that are still there, with their channels.
func (s *shelf) recorded() (all []placed) {
	for _, c := range s.record.Channels {
		if i := slices.IndexFunc(s.published, func(b build) bool { return b.revision == c.Revision }); i >= 0 {
			all = append(all, placed{s.published[i], c})
		}
	}
	return all
}

// releases returns all that the shelf offers, and names the channel of what answers for every channel.
func (s *shelf) releases(channel Channel) []placed {
	builds := s.everywhere()
	if len(builds) == 0 {
		return s.recorded()
	}
	channel.Track = cmp.Or(channel.Track, s.defaultTrack())
	entry := savedChannel{Channel: channel.Full()}
	// An own build gets the resources of the release that it replaces.
	if replaced := inChannel(s.recorded(), entry.Channel); len(replaced) > 0 {
		entry.Resources = replaced[0].Resources
	} else if len(s.record.Channels) > 0 {
		entry.Resources = s.record.Channels[0].Resources
	}
	var all []placed
	for _, b := range builds {
		all = append(all, placed{b, entry})
	}
	return all
}

// inChannel returns the releases that answer for a channel, best first. An empty channel falls back to the more
// stable risks of its track.
func inChannel(releases []placed, channel Channel) (found []placed) {
	channels := []Channel{channel}
	for i := slices.Index(Risks, channel.Risk); i >= 0; i-- {
		channels = append(channels, Channel{Track: channel.Track, Risk: Risks[i]})
	}
	for _, c := range slices.Compact(channels) {
		for _, p := range releases {
			if p.Channel == c {
				found = append(found, p)
			}
		}
	}
	return found
}

// byChannel answers a request for a channel and base.
func (s *shelf) byChannel(channel Channel, base Base) (placed, *hubError) {
	channel.Track = cmp.Or(channel.Track, s.defaultTrack())
	releases := s.releases(channel)
	refusal := &hubError{Code: codeNoRevision, Message: "the offline hub has no release for that channel and base"}
	for _, p := range inChannel(releases, channel) {
		if supports(p.bases, base) {
			return p, nil
		}
		if base.Name == unknownBase {
			refusal.Code = codeInvalidBase
			refusal.Extra.DefaultBases = append(refusal.Extra.DefaultBases, p.bases...)
		}
	}
	for _, p := range releases {
		for _, b := range p.bases {
			refusal.Extra.Releases = append(refusal.Extra.Releases, offer{p.Channel.String(), b})
		}
	}
	return placed{}, refusal
}

// byRevision answers a request for a revision. An own build also answers for every published revision, so that it
// replaces a charm that a test has pinned.
func (s *shelf) byRevision(revision int) (build, bool) {
	hasIt := func(b build) bool { return b.revision == revision }
	if i := slices.IndexFunc(s.own, hasIt); i >= 0 {
		return s.own[i], true
	}
	if len(s.own) > 0 && revision < firstOwnRevision {
		return s.own[0], true
	}
	if i := slices.IndexFunc(s.published, hasIt); i >= 0 {
		return s.published[i], true
	}
	return build{}, false
}

// ownResourcePath is where a user puts a file that replaces a published resource.
func (s *shelf) ownResourcePath(resource string) string {
	return filepath.Join(s.path, s.name+".resources", resource)
}

// resources returns those of a build's resources that the user has supplied, or that are recorded at the wanted
// revisions.
func (s *shelf) resources(b build, wanted map[string]int) ([]Resource, error) {
	found := []Resource{}
	for _, r := range b.resources {
		if !isFileName(r.Name) {
			continue
		}
		own, err := s.describeFile(s.ownResourcePath(r.Name))
		revision, isWanted := wanted[r.Name]
		recorded := slices.IndexFunc(s.record.Resources, func(saved savedResource) bool {
			return isWanted && saved.Name == r.Name && saved.Revision == revision
		})
		switch {
		case err == nil:
			r.Revision, r.Download = ownRevision(own), own
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case recorded >= 0:
			saved := s.record.Resources[recorded]
			r.Revision, r.Download = revision, File{s.downloadURL(saved.SHA256), saved.Size, saved.SHA256, saved.SHA384}
		default:
			continue
		}
		found = append(found, r)
	}
	return found, nil
}

// fileFor returns the path of the archive or resource that has a hash.
func (s *shelf) fileFor(sha256 string) (string, error) {
	for _, b := range slices.Concat(s.own, s.published) {
		if b.file.SHA256 == sha256 {
			return b.path, nil
		}
	}
	own, _ := os.ReadDir(s.ownResourcePath("")) // most charms have no such directory
	for _, entry := range own {
		path := s.ownResourcePath(entry.Name())
		if f, err := measureFile(path); err == nil && f.SHA256 == sha256 {
			return path, nil
		}
	}
	missing := notFoundf("the offline hub %s no longer has that file of %q", s.path, s.name)
	for _, r := range s.record.Resources {
		if r.SHA256 != sha256 {
			continue
		}
		path := filepath.Join(s.path, r.File)
		if _, err := os.Stat(path); err == nil && r.File != "" {
			return path, nil
		}
		missing = notFoundf(`the offline hub %s lacks revision %d of resource %q: `+
			`run "plenum download %s --resources" in that directory, with the same channel`,
			s.path, r.Revision, r.Name, s.name)
	}
	return "", missing
}
