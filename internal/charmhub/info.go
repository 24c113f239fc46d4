package charmhub

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// under puts a prefix before each of the fields, which spaces separate.
func under(prefix, fields string) (full []string) {
	for field := range strings.FieldsSeq(fields) {
		full = append(full, prefix+"."+field)
	}
	return full
}

const (
	baseFields  = "revision.bases.architecture revision.bases.name revision.bases.channel"
	entryFields = "channel.name channel.released-at channel.risk channel.track channel.base.architecture " +
		"channel.base.name channel.base.channel revision.revision revision.version revision.download.size " + baseFields
)

var (
	infoFields = slices.Concat(
		under("result", "categories.name contains-charms.name contains-charms.package-id description license "+
			"publisher.display-name store-url summary"),
		under("default-release", entryFields+" revision.config-yaml revision.metadata-yaml revision.bundle-yaml"),
		under("channel-map", entryFields),
	)
	findFields = slices.Concat(
		under("result", "publisher.display-name summary store-url"),
		under("default-release", "revision.version "+baseFields),
	)
)

// Info describes a charm or bundle. The channel, unless it is zero, chooses the default release.
func (c *Client) Info(ctx context.Context, name string, channel Channel) (Info, error) {
	if err := CheckName(name); err != nil {
		return Info{}, err
	}
	query := url.Values{"fields": {strings.Join(infoFields, ",")}}
	if !channel.IsZero() {
		query.Set("channel", channel.String())
	}
	var info Info
	err := c.call(ctx, "/v2/charms/info/"+name+"?"+query.Encode(), nil, &info)
	if errors.Is(err, ErrNotFound) {
		err = c.unknownName(name)
	}
	return info, err
}

// Search says what to find. Its empty fields match everything.
type Search struct{ Text, Type, Category, Channel, Publisher string }

// Find lists the charms and bundles that match.
func (c *Client) Find(ctx context.Context, s Search) ([]Info, error) {
	query := url.Values{}
	for key, value := range map[string]string{
		"fields": strings.Join(findFields, ","),
		"q":      s.Text, "type": s.Type, "category": s.Category, "channel": s.Channel, "publisher": s.Publisher,
	} {
		if value != "" {
			query.Set(key, value)
		}
	}
	var reply findReply
	err := c.call(ctx, "/v2/charms/find?"+query.Encode(), nil, &reply)
	return reply.Results, err
}
