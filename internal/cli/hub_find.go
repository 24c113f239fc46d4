package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charmhub"
)

// foundCharm is a result of find, in Juju's JSON.
type foundCharm struct {
	Type          string    `json:"type"`
	ID            string    `json:"id"`
	Name          string    `json:"name"`
	Publisher     string    `json:"publisher"`
	Summary       string    `json:"summary"`
	Version       string    `json:"version"`
	Architectures []string  `json:"architectures,omitempty"`
	OS            []string  `json:"os,omitempty"`
	Supports      []hubBase `json:"supports,omitempty"`
	StoreURL      string    `json:"store-url"`
}

// hubBase is a base without its architecture.
type hubBase struct {
	Name    string `json:"name"`
	Channel string `json:"channel"`
}

func joinBases(bases []hubBase) string {
	var texts []string
	for _, b := range bases {
		texts = append(texts, strings.TrimPrefix(b.Name+"@"+b.Channel, "all@"))
	}
	return strings.Join(texts, ", ")
}

// appendNew appends a value unless the list has it.
func appendNew[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

// findColumns has the columns of find's table, by their letters in --columns.
var findColumns = map[rune]struct {
	heading string
	cell    func(foundCharm) string
}{
	'n': {"Name", func(f foundCharm) string { return f.Name }},
	'b': {"Bundle", func(f foundCharm) string {
		if f.Type == charmhub.TypeBundle {
			return "Y"
		}
		return "-"
	}},
	'v': {"Version", func(f foundCharm) string { return f.Version }},
	'p': {"Publisher", func(f foundCharm) string { return f.Publisher }},
	's': {"Summary", func(f foundCharm) string { return strings.Join(strings.Fields(f.Summary), " ") }},
	'a': {"Architectures", func(f foundCharm) string { return strings.Join(f.Architectures, ", ") }},
	'o': {"OS", func(f foundCharm) string { return strings.Join(f.OS, ", ") }},
	'S': {"Supports", func(f foundCharm) string { return joinBases(f.Supports) }},
}

func findCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "find [TEXT]",
		Short:   "Search Charmhub for charms and bundles",
		Long:    "List the charms and bundles that match TEXT, or all that the hub lists.",
		Example: "  plenum find postgres\n  plenum find --charmhub-url ./hub",
		Args:    argCount(0, 1),
	}
	var search charmhub.Search
	cmd.Flags().StringVar(&search.Type, "type", "", "list only this `TYPE`: charm or bundle")
	cmd.Flags().StringVar(&search.Category, "category", "", "list only what is in this `CATEGORY`")
	cmd.Flags().StringVar(&search.Channel, "channel", "", "list only what is in this `CHANNEL`")
	cmd.Flags().StringVar(&search.Publisher, "publisher", "", "list only what this `PUBLISHER` has published")
	const letters = "n name, b bundle, v version, p publisher, s summary, a architectures, o OS, S supported bases"
	columns := cmd.Flags().String("columns", "nbvps", "the table's columns, as `LETTERS`: "+letters)
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return hubCommand(cmd, func(ctx context.Context, c console, hub *charmhub.Client, args []string) error {
		if *columns == "" || strings.ContainsFunc(*columns, func(r rune) bool { return findColumns[r].cell == nil }) {
			return usageError(fmt.Errorf("invalid --columns %q: the letters are %s", *columns, letters))
		}
		if !slices.Contains([]string{"", charmhub.TypeCharm, charmhub.TypeBundle}, search.Type) {
			return usageError(fmt.Errorf("invalid --type %q: expected charm or bundle", search.Type))
		}
		channel, err := charmhub.ParseChannel(search.Channel)
		if err != nil {
			return usageError(err)
		}
		search.Text, search.Channel = strings.Join(args, ""), channel.String()
		results, err := hub.Find(ctx, search)
		if err != nil {
			return err
		}
		found := []foundCharm{}
		for _, info := range results {
			found = append(found, newFoundCharm(info))
		}
		if format.structured() {
			return format.write(c.out, found)
		}
		if len(found) == 0 {
			c.Infof("No charms or bundles match.")
		}
		t := make(table, len(found)+1)
		for _, letter := range *columns {
			t[0] = append(t[0], findColumns[letter].heading)
			for i, f := range found {
				t[i+1] = append(t[i+1], findColumns[letter].cell(f))
			}
		}
		return writeTables(c.out, t)
	})
}

func newFoundCharm(info charmhub.Info) foundCharm {
	f := foundCharm{
		Type: info.Type, ID: info.ID, Name: info.Name, Publisher: info.Result.Publisher.DisplayName,
		Summary: info.Result.Summary, Version: info.DefaultRelease.Revision.Version, StoreURL: info.Result.StoreURL,
	}
	for _, b := range info.DefaultRelease.Revision.Bases {
		f.Architectures, f.OS = appendNew(f.Architectures, b.Architecture), appendNew(f.OS, b.Name)
		f.Supports = appendNew(f.Supports, hubBase{b.Name, b.Channel})
	}
	return f
}
