package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func consumeCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:   "consume [CONTROLLER:][admin/]MODEL.OFFER [ALIAS]",
		Short: "Add another model's offer to this one",
		Long: `Add another model's offer to this one as a saas, which can be integrated like an application.

The saas is named after the offer unless ALIAS is given. CONTROLLER must be known to this
client. The two controllers then talk to each other directly.`,
		Example: `  plenum consume shared.db
  plenum consume prod:admin/shared.db main-db`,
		Args: argCount(1, 2),
	}, func(ctx context.Context, m *session, args []string) error {
		url, err := params.ParseOfferURL(args[0])
		if err != nil {
			return err
		}
		if url.Endpoint != "" {
			return fmt.Errorf("cannot consume a single endpoint of an offer; use %s", url)
		}
		name := url.Name
		if len(args) > 1 {
			name = args[1]
		}
		if err := consume(ctx, m, url, name); err != nil {
			return err
		}
		m.Infof("Added %s as %q.", url, name)
		return nil
	})
}

// isOfferURL tells an offer's URL from an application's name, which never has a dot.
func isOfferURL(arg string) bool { return strings.Contains(arg, ".") }

// offerController returns a session with an offer's controller. The caller must disconnect it.
func offerController(m *session, url params.OfferURL) (*session, error) {
	return m.findController(cmp.Or(url.Controller, m.Controller.Name))
}

func consume(ctx context.Context, m *session, url params.OfferURL, name string) error {
	source, err := offerController(m, url)
	if err != nil {
		return err
	}
	defer source.Disconnect()
	request := params.ConsumeDetailsArgs{Offers: params.OfferURLs{URLs: []string{url.String()}}}
	details, err := client.Call(ctx, source, params.GetConsumeDetails, request)
	if err == nil && len(details.Results) != 1 {
		err = errors.New("the offer's controller returned no result")
	}
	if err == nil {
		err = details.Results[0].Err()
	}
	if err != nil {
		return fmt.Errorf("cannot consume %s: %w", url, err)
	}
	arg := params.ConsumeArg{
		OfferDetails: details.Results[0].Offer, OfferAccess: details.Results[0].OfferAccess, Alias: name,
	}
	arg.URL = url.String()
	return client.Change(ctx, m, params.Consume, params.ConsumeArgs{Args: []params.ConsumeArg{arg}})
}

// integrate adds a relation. If an endpoint is an offer's URL, it consumes the offer first,
// and removes the new saas again if the relation is refused.
func integrate(ctx context.Context, m *session, args params.RelationArgs) (added params.RelationEndpoints, err error) {
	i := slices.IndexFunc(args.Endpoints, isOfferURL)
	if i < 0 {
		return client.Call(ctx, m, params.AddRelation, args)
	}
	url, err := params.ParseOfferURL(args.Endpoints[i])
	if err != nil {
		return added, err
	}
	if isOfferURL(args.Endpoints[1-i]) {
		return added, errors.New("cannot integrate two offers: one side must be an application in this model")
	}
	status, err := client.Call(ctx, m, params.GetFullStatus, rpc.None{})
	if err != nil {
		return added, err
	}
	name := url.Name
	for _, alias := range natural.Keys(status.Saas) {
		if status.Saas[alias].URL == url.String() {
			name = alias
		}
	}
	if err := consume(ctx, m, url, name); errors.Is(err, rpc.AlreadyExists) {
		return added, errors.New(err.Error()) // it is the name that exists, and not the relation
	} else if err != nil {
		return added, err
	}
	args.Endpoints[i] = strings.TrimSuffix(name+":"+url.Endpoint, ":")
	added, err = client.Call(ctx, m, params.AddRelation, args)
	if _, had := status.Saas[name]; err != nil && !had {
		err = errors.Join(err, client.Change(ctx, m, params.DestroySaas, destroySaasArgs(true, name)))
	}
	return added, err
}

func destroySaasArgs(force bool, saas ...string) (request params.DestroyApplicationArgs) {
	for _, name := range saas {
		request.Applications = append(request.Applications, params.DestroyApplicationArg{
			Tag: names.NewApplicationTag(name).String(), Force: force,
		})
	}
	return request
}

func removeSaasCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-saas SAAS...",
		Short: "Remove consumed offers, with their relations",
		Long:  `Start removing consumed offers, with their relations. "plenum wait" returns once they are gone.`,
		Example: `  plenum remove-saas db
  plenum remove-saas db --force`,
		Args: argCount(1, unlimited),
	}
	flags := removalFlags{
		force: cmd.Flags().Bool("force", false,
			"do not notify the offer's model; use this if its controller is gone"),
		noPrompt: noPromptFlag(cmd),
	}
	addNoWaitFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		for _, name := range args {
			if err := checkApplicationName(name); err != nil {
				return err
			}
		}
		return remove(ctx, m, flags, args, params.DestroySaas, destroySaasArgs(*flags.force, args...))
	})
}
