package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charmhub"
)

// hubInfo is the result of info, in Juju's JSON.
type hubInfo struct {
	Type        string         `json:"type"`
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Publisher   string         `json:"publisher"`
	Summary     string         `json:"summary"`
	Supports    []hubBase      `json:"supports,omitempty"`
	StoreURL    string         `json:"store-url"`
	Tags        []string       `json:"tags,omitempty"`
	Charm       *hubCharmInfo  `json:"charm,omitempty"`
	Bundle      *hubBundleInfo `json:"bundle,omitempty"`

	Channels map[string]map[string][]hubRevision `json:"channels"` // by track and then by risk
	Tracks   []string                            `json:"tracks,omitempty"`
}

type hubCharmInfo struct {
	Config struct {
		Options map[string]hubOption
	} `json:"config,omitzero"`
	Relations   map[string]map[string]string `json:"relations,omitempty"` // interfaces by role and endpoint
	Subordinate bool                         `json:"subordinate"`
}

// hubOption has capitals in its keys, as in Juju.
type hubOption struct {
	Type, Description string
	Default           any
}

type hubBundleInfo struct {
	Charms []hubBundleCharm `json:"charms,omitempty"`
}

type hubBundleCharm struct {
	Name      string `json:"name"`
	PackageID string `json:"package-id"`
}

type hubRevision struct {
	Track         string    `json:"track"`
	Risk          string    `json:"risk"`
	Version       string    `json:"version"`
	Revision      int       `json:"revision"`
	ReleasedAt    string    `json:"released-at"`
	Size          int64     `json:"size"`
	Architectures []string  `json:"architectures"`
	Bases         []hubBase `json:"bases"`
}

func infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info NAME",
		Short: "Describe a charm or bundle on Charmhub",
		Long: `Describe a charm or bundle, and list the revisions in its channels.

--channel chooses the revision that is described. The other flags narrow the list.`,
		Example: "  plenum info postgresql\n  plenum info postgresql --channel 14/edge --config",
		Args:    argCount(1, 1),
	}
	var platform platformFlags
	platform.addTo(cmd)
	track := cmd.Flags().String("track", "", "list only this `TRACK`")
	revision := cmd.Flags().Int("revision", -1, "list only the channels that have this revision")
	config := cmd.Flags().Bool("config", false, "also show the charm's options")
	unicode := cmd.Flags().String("unicode", "auto", "`WHEN` to mark empty channels with arrows: auto, always or never")
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return hubCommand(cmd, func(ctx context.Context, c console, hub *charmhub.Client, args []string) error {
		if !slices.Contains([]string{"auto", "always", "never"}, *unicode) {
			return usageError(fmt.Errorf("invalid --unicode %q: expected auto, always or never", *unicode))
		}
		name, err := hubName(args[0])
		if err != nil {
			return err
		}
		channel, base, err := platform.parse()
		if err != nil {
			return err
		}
		found, err := hub.Info(ctx, name, channel)
		if err != nil {
			return err
		}
		found.ChannelMap = slices.DeleteFunc(found.ChannelMap, func(e charmhub.ChannelEntry) bool {
			return !e.Channel.Base.Covers(base) || *track != "" && e.Channel.Track != *track ||
				*revision != -1 && e.Revision.Revision != *revision
		})
		info, err := newHubInfo(found)
		if err != nil {
			c.Warnf("cannot read all that the hub says of %s: %v", name, err)
		}
		if format.structured() {
			return format.write(c.out, info)
		}
		marks := emptyMarks{closed: "--", follows: "^"}
		if *unicode == "always" || *unicode == "auto" && isTerminal(c.out) {
			marks = emptyMarks{closed: "–", follows: "↑"}
		}
		if *revision != -1 {
			marks = emptyMarks{} // the other channels are hidden, and not empty
		}
		return writeText(c.out, info.text(*config, marks))
	})
}

// newHubInfo returns what it could read, even with an error.
func newHubInfo(found charmhub.Info) (info hubInfo, err error) {
	f := newFoundCharm(found)
	info = hubInfo{
		Type: f.Type, ID: f.ID, Name: f.Name, Description: found.Result.Description, Publisher: f.Publisher,
		Summary: f.Summary, Supports: f.Supports, StoreURL: f.StoreURL, Channels: map[string]map[string][]hubRevision{},
	}
	for _, category := range found.Result.Categories {
		info.Tags = append(info.Tags, category.Name)
	}
	for _, entry := range found.ChannelMap {
		info.addRelease(entry)
	}
	if i := slices.Index(info.Tracks, found.DefaultRelease.Channel.Track); i > 0 {
		info.Tracks[0], info.Tracks[i] = info.Tracks[i], info.Tracks[0]
	}
	if found.Type == charmhub.TypeBundle {
		info.Bundle = &hubBundleInfo{}
		for _, c := range found.Result.ContainsCharms {
			info.Bundle.Charms = append(info.Bundle.Charms, hubBundleCharm(c))
		}
		return info, nil
	}
	info.Charm, err = newHubCharmInfo(found.DefaultRelease.Revision)
	return info, err
}

func (info *hubInfo) addRelease(e charmhub.ChannelEntry) {
	track, risk := cmp.Or(e.Channel.Track, charmhub.Latest), e.Channel.Risk
	if channel, err := charmhub.ParseChannel(e.Channel.Name); err == nil && channel.Branch != "" {
		risk += "/" + channel.Branch
	}
	if info.Channels[track] == nil {
		info.Tracks, info.Channels[track] = append(info.Tracks, track), map[string][]hubRevision{}
	}
	revisions := info.Channels[track][risk]
	i := slices.IndexFunc(revisions, func(r hubRevision) bool { return r.Revision == e.Revision.Revision })
	if i < 0 {
		i, revisions = len(revisions), append(revisions, hubRevision{
			Track: track, Risk: risk, Version: e.Revision.Version, Revision: e.Revision.Revision,
			ReleasedAt: e.Channel.ReleasedAt, Size: e.Revision.Download.Size,
		})
	}
	r, base := &revisions[i], e.Channel.Base
	r.Architectures = appendNew(r.Architectures, base.Architecture)
	r.Bases = appendNew(r.Bases, hubBase{base.Name, base.Channel})
	slices.SortFunc(revisions, func(a, b hubRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	info.Channels[track][risk] = revisions
}

// newHubCharmInfo does not validate the charm, since the hub also has charms that Plenum cannot run.
func newHubCharmInfo(r charmhub.RevisionInfo) (*hubCharmInfo, error) {
	meta := yamldoc.ParseLenient("metadata.yaml", []byte(r.MetadataYAML))
	info := &hubCharmInfo{Subordinate: meta.Get("subordinate").Bool(), Relations: map[string]map[string]string{}}
	for _, role := range []string{"provides", "requires"} {
		for name, v := range meta.Get(role).Fields() {
			if v.IsMap() {
				v = v.Get("interface")
			}
			if info.Relations[role] == nil {
				info.Relations[role] = map[string]string{}
			}
			info.Relations[role][name] = v.Text()
		}
	}
	config := yamldoc.ParseLenient("config.yaml", []byte(r.ConfigYAML))
	for name, v := range config.Get("options").Fields() {
		if info.Config.Options == nil {
			info.Config.Options = map[string]hubOption{}
		}
		option := hubOption{Type: cmp.Or(v.Get("type").Text(), "string"), Description: v.Get("description").Text()}
		if value := v.Get("default"); !value.IsNull() {
			option.Default = charm.Option{Type: option.Type}.Typed(value.Text())
		}
		info.Config.Options[name] = option
	}
	return info, errors.Join(meta.Err(), config.Err())
}

// emptyMarks stand for a risk that has no release: one that follows a more stable risk, and one that cannot.
type emptyMarks struct{ closed, follows string }

func (info hubInfo) text(withConfig bool, marks emptyMarks) string {
	var b strings.Builder
	field := func(key, value string) {
		if value = strings.TrimRight(value, "\n"); strings.Contains(value, "\n") {
			fmt.Fprintf(&b, "%s: |\n  %s\n", key, strings.ReplaceAll(value, "\n", "\n  "))
		} else if value != "" {
			fmt.Fprintf(&b, "%s: %s\n", key, value)
		}
	}
	field("name", info.Name)
	field("publisher", info.Publisher)
	field("summary", info.Summary)
	field("description", info.Description)
	field("store-url", info.StoreURL)
	field(info.Type+"-id", info.ID)
	field("supports", joinBases(info.Supports))
	field("tags", strings.Join(info.Tags, ", "))
	if c := info.Charm; c != nil {
		field("subordinate", fmt.Sprint(c.Subordinate))
		if len(c.Relations) > 0 {
			_ = writeYAML(&b, map[string]any{"relations": c.Relations}) // text always encodes
		}
		if withConfig {
			_ = writeYAML(&b, map[string]any{"config": c.Config.Options})
		}
	} else {
		var names []string
		for _, c := range info.Bundle.Charms {
			names = append(names, c.Name)
		}
		field("charms", strings.Join(names, ", "))
	}
	field("channels", info.channelTable(marks).String())
	return b.String()
}

func (info hubInfo) channelTable(marks emptyMarks) (t table) {
	for _, track := range info.Tracks {
		risks := slices.Clone(charmhub.Risks)
		for _, riskOrBranch := range natural.Keys(info.Channels[track]) {
			risks = appendNew(risks, riskOrBranch)
		}
		mark := marks.closed
		for _, risk := range risks {
			label := track + "/" + risk + ":"
			if len(info.Channels[track][risk]) == 0 && mark != "" {
				t.add(label, mark, "", "", "", "", "")
			}
			for _, r := range info.Channels[track][risk] {
				date, _, _ := strings.Cut(r.ReleasedAt, "T")
				t.add(label, r.Version, date, fmt.Sprintf("(%d)", r.Revision), formatBytes(r.Size),
					strings.Join(r.Architectures, ", "), joinBases(r.Bases))
				label, mark = "", marks.follows
			}
		}
	}
	return t
}
