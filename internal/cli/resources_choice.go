package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// resourceChoices are the resources that go with a deploy or a refresh, by name.
type resourceChoices map[string]resourceChoice

// resourceChoice is a revision on the hub, or else a file.
type resourceChoice struct {
	client.ResourceFile
	Revision *int `json:",omitempty"`
}

// resourceFlag adds --resource to cmd, for readResources.
func resourceFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("resource", nil,
		"`NAME=FILE` for one of the charm's resources, or NAME=REVISION on the hub; may be repeated")
}

// readResourceChoice reads NAME=FILE. For a charm from the hub, a number is a revision.
func readResourceChoice(arg string, fromHub bool) (choice resourceChoice, err error) {
	name, value, _ := strings.Cut(arg, "=")
	if revision, err := strconv.Atoi(value); err == nil && fromHub {
		return resourceChoice{client.ResourceFile{Name: name}, &revision}, nil
	}
	choice.ResourceFile, err = readResource(arg)
	return choice, err
}

// readResources returns the resources that the arguments name. To those it adds the channel's revision of each other
// resource, unless the application has an uploaded file for it.
func (c chosenCharm) readResources(args []string, current []params.Resource) (resourceChoices, error) {
	choices := resourceChoices{}
	for _, arg := range args {
		choice, err := readResourceChoice(arg, c.isFromHub())
		if err != nil {
			return nil, err
		}
		if err := c.Meta.CheckResource(choice.Name); err != nil {
			return nil, err
		}
		if _, twice := choices[choice.Name]; twice {
			return nil, fmt.Errorf("resource %q is given twice", choice.Name)
		}
		choices[choice.Name] = choice
	}
	uploaded := map[string]bool{}
	for _, r := range current {
		uploaded[r.Name] = r.Origin == params.OriginUpload && !r.Uploaded.IsZero()
	}
	for name, revision := range c.hub.Resources {
		if _, given := choices[name]; !given && !uploaded[name] {
			choices[name] = resourceChoice{Revision: &revision}
		}
	}
	return choices, nil
}

// send uploads the files and has the controller fetch the revisions. It returns their pending IDs by name.
func (choices resourceChoices) send(
	ctx context.Context, m *session, app, charmURL string, origin params.CharmOrigin,
) (map[string]string, error) {
	if len(choices) == 0 {
		return nil, nil
	}
	args := params.PendingResourcesArgs{Tag: names.NewApplicationTag(app).String(), CharmURL: charmURL, Origin: origin}
	for _, name := range natural.Keys(choices) {
		var r params.Resource
		r.Name, r.Type, r.Origin = name, "file", params.OriginUpload
		if revision := choices[name].Revision; revision != nil {
			r.Origin, r.Revision = params.OriginHub, *revision
		}
		args.Resources = append(args.Resources, r)
	}
	pending, err := client.CallDownloading(ctx, m.Session, "adding resources", params.AddPendingResources, args)
	ids := map[string]string{}
	for i, id := range pending.IDs {
		name := args.Resources[i].Name
		ids[name] = id
		if choices[name].Revision != nil {
			continue
		}
		if err := m.UploadResource(ctx, app, choices[name].ResourceFile, id); err != nil {
			return nil, err
		}
	}
	return ids, err
}

// attachResource gives an application a file, or a revision on the hub, for the resource in NAME=VALUE.
func attachResource(ctx context.Context, m *session, app, arg string) (err error) {
	var current params.CharmURLOrigin
	_, value, _ := strings.Cut(arg, "=")
	if _, notNumber := strconv.Atoi(value); notNumber == nil {
		current, err = client.Call(ctx, m, params.GetCharmOrigin, params.ApplicationName{Application: app})
		if err != nil {
			return err
		}
	}
	choice, err := readResourceChoice(arg, params.IsHubURL(current.URL))
	if err != nil {
		return err
	}
	if choice.Revision == nil {
		return m.UploadResource(ctx, app, choice.ResourceFile, "")
	}
	args := params.SetCharmArgs{Application: app, CharmURL: current.URL, Force: true} // the charm was accepted before
	args.Resources, err = resourceChoices{choice.Name: choice}.send(ctx, m, app, current.URL, current.Origin)
	if err == nil {
		_, err = client.Call(ctx, m, params.SetCharm, args)
	}
	return err
}
